"""The fitted model, and everything that is a function of it.

Every classifier's fit ends by returning an `AdditiveModel`. Nothing here knows how that
model was learned, and nothing here changes one in place.

| Module | Job |
|---|---|
| `_model` | The model, and its class scores |
| `_terms`, `_text_term` | Its tables: main effects, interactions and token values |
| `_meaning_term` | Its linear term on the vectors of a text encoder |
| `_recent`, `_unknown` | What it gives a later date, and a row with an unknown value |
| `_summing`, `_sums` | Adding tables together, and adding up each row's entries |
| `_row_terms`, `_explanations` | The terms that one row's score is the sum of |
| `_importances`, `_term_tables` | How much each term matters, and what it holds |
| `_row_counts`, `_drift` | New rows, compared with the training rows |
| `_score_drift` | New rows' predictions, compared with the training rows' |
| `_editing`, `_intercept`, `_dropping` | A changed model |
| `_monotonicity` | Whether that still obeys its constraints |
| `_raw_rates` | A main effect, compared with its cells' shares of the classes |
| `_costs` | From probabilities to decisions |
| `_shown`, `_review` | The records that the plots and the review page draw |
"""
