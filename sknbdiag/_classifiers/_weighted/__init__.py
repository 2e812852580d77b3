"""WeightedGNB: every correction to naive Bayes, each with a learned weight.

Start at `_stages`, which runs these in order:

| Module | Job |
|---|---|
| `_counted` | Count all the rows, and decide what is left out with each |
| `_training_rows` | Hold a sample of the rows, with equal ones merged |
| `_weighing` | Propose terms, some found by `_search`, and fit their weights |
| `_discounting` | Scale the weights down for their optimism |
| `_pruning` | Keep the few interactions that matter |
| `_tidying` | Run `_merging`, `_constraints` and `_purifying`, and add intervals |

The kinds of term are in `_estimates`, `_linear`, `_multinomial` and `_text`. `_codes`
merges a feature's levels into a few codes, and `_cell_tables` holds the loops over
their cells. `_tuning` has the constants of accuracy, and `_bounds` those of size.
`_orders` scores every ``max_order`` from one fit.
"""
