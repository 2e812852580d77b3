"""The steps of any fit: the base estimator, and the rows that it learns from."""
