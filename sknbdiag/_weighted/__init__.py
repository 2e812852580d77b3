"""WeightedGNB: every correction to naive Bayes, each with a learned weight.

Start at `_stages`, which runs the others in this order:

| Module | Job |
|---|---|
| `_leaving_out` | Decide what is left out with a row: its copies, or its group |
| `_binning` | Merge each feature's levels into a few *codes*, at several resolutions |
| `_rows` | Sample the rows, and merge equal ones |
| `_terms` | The kinds of term: their tables, and their values with a row left out |
| `_linear`, `_multinomial` | The two kinds that span all the features |
| `_solver` | Fit the terms' weights |
| `_search` | Find the terms that the residuals ask for |
| `_pruning` | Keep the few interactions that matter |
| `_merging` | Merge the cells that the data cannot tell apart |
| `_constraints` | Make the terms monotone, and say which features may be joined |
| `_purifying` | Move what a lower-order term can hold into it |
| `_model` | Run those three, centre the terms, and give them counts and intervals |

`_tables` holds the loops over rows and cells, and `_tuning` every constant.
"""
