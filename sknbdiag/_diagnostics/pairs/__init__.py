"""How far each pair of features is from independent, and what that costs naive Bayes.

These are the measures of Stephens et al. (2017), whose equation numbers the docstrings
cite. They come from the pair counts, and do not depend on the candidates.

| Module | Job |
|---|---|
| `_gains` | The log loss that joining each pair would recover |
| `_tables` | ``pairs_``, with its tests of independence, and ``schemata`` |
| `_row_errors` | How the dependent pairs change each row's score |
| `_cells` | One pair's cells, arranged for the report and the plot |
"""
