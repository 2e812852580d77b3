"""Which dependencies hurt naive Bayes, and whether it is good enough."""
