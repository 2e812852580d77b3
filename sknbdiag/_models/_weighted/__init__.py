"""WeightedGNB: every correction to naive Bayes, each with a learned weight."""
