"""The classifiers. Each learns from a training set, and returns an `AdditiveModel`.

`_base` has what they all share, and `_count_based` what the seven that are functions of
counts do. Each of those has a file of its own and a line in `_registry`. They read
their counts through `_statistics`, and start from the tables in `_naive_model`.
`WeightedGNB` is in `_weighted`.
"""
