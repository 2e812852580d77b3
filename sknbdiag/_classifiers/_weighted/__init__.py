"""`WeightedGNB`: leave-one-out stacking of count tables, followed by boosting.

A *base learner* is a small model that gives each class a score. The simplest is the
table of log-likelihood ratios that naive Bayes has for one feature. `WeightedGNB` adds
up many base learners, each times a weight that a non-negative logistic regression
finds. That regression sees each row's *leave-one-out* scores, so a table cannot win
weight by remembering labels. Counts subtract, so those scores need no refits.

`_fit.fit_model` runs these steps in order.

1. `_counting` counts every level of every feature by class, on all the rows.
2. `_sampling` draws the rows on which the weights are fitted, and merges equal ones.
3. `_stacking` builds a count table for each feature and for many pairs of features,
   and fits their weights.
4. `_boosting` works in rounds. `_screening` finds the features, pairs and triples in
   whose cells the residuals agree. Each gets a table of Newton steps, and all the
   weights are fitted again. Ridge regressions join the stack in the first round.
5. `_shrinkage` scales the weights down, since they were fitted to the training rows.
   The weighted sum of the base learners is now the unpruned model, in `_unpruned`.
6. `_pruning` drops the interactions that add almost nothing. From here on the base
   learners of the same features are one table, which is called a *term*. `_selecting`
   then drops every term of a feature that shows nothing, such as a row number.
   Under ``max_features``, `_elimination` chooses the columns, and the fit starts again.
7. `_simplifying` makes the terms readable. It merges bins of nearly equal value
   (`_merging`), enforces ``monotonic_cst`` (`_monotone`), and moves the main effects
   out of the interactions (`_purifying`).
8. `_final_model` centres the terms, adds their `_intervals`, and returns the
   `AdditiveModel` that predicts. `_surrogates` learns what that does where a value is
   unknown, as are the few blanks that `_thin_levels` drops. `_reference_scores` adds
   what ``score_drift`` compares with. Nothing in this package is used after that.

The other modules serve those steps.

| Module | Job |
|---|---|
| `_estimator`, `_parameters`, `_constraints` | The public class, and its settings |
| `_tuning`, `_bounds` | The constants that set the accuracy, and the size of a fit |
| `_learners` | The kinds of base learner, one in each file, and the texts' folds |
| `_binning` | Merging a feature's levels into a few coarse bins |
| `_histograms` | Tables over those bins, and the compiled loops that fill them |
| `_training_rows`, `_residuals` | The sampled rows, and the stack's errors on them |
| `_orders` | Scoring every ``max_order`` at once, for the diagnostics |

The solver is in `_utils._solver`, because the diagnostics use it too.
"""
