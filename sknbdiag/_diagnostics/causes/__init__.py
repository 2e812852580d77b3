"""Why the baseline falls short, with one module for each cause.

Most causes have a *repair*. The repairs form a sequence in which each builds on the one
before, and each is scored out of fold on the same rows. If error falls from 20% to 14%
when the features get weights, and to 13% when pairs are joined, then the main cause is
redundancy. The steps' gains add up, and they are the rows of ``causes_``.

The three causes that are particular to text have no repair of their own. They say what
it is in the documents that calls for one of the others.

| Module | Job |
|---|---|
| `_cause` | The base class. Its docstring says how to add a cause |
| `_registry` | Finding the causes, which are the modules with no underscore |
| `calibration`, `redundancy`, `shape`, `pairs`, `triples` | Causes with a repair |
| `meaning` | The cause that a ``text_encoder`` repairs |
| `smoothing`, `length`, `bigrams` | Causes of text |
| `_reweighting` | Fitting weights to the baseline's evidence, which several share |
| `_sequence` | Scoring the repairs, and tabulating them |
| `_explanation` | Choosing which causes the verdict names, and in what order |
"""
