"""The classifiers: counts to tables, and tables to log scores."""
