"""The kinds of base learner that `WeightedGNB` stacks, with one kind in each file.

| Module | What its base learners are | Proposed in |
|---|---|---|
| `_count_tables` | Class counts of one feature, or of a pair | `_stacking` |
| `_residual_tables` | Newton steps in the cells of 1 to 3 features | `_boosting` |
| `_linear` | Ridge regressions on all the selected features | `_boosting` |
| `_pooled` | Naive Bayes on a wide table's weaker features | `_sampling` |
| `_multinomial` | Multinomial naive Bayes on a wide table of counts | `_sampling` |
| `_text` | Multinomial naive Bayes and a `_linear_svm` on a text | `_sampling` |

To add a kind, subclass `_base.BaseLearners`, and propose it in one of those steps.
"""
