"""`DependencyDiagnostics`: is naive Bayes good enough, why not, and what repairs it.

The naive Bayes in question is the *baseline*, and the models that it is compared with
are the *candidates*. A fit counts the table, and cross-validates all the candidates
once, into one `OutOfFold` record. The verdict, each cause and each caution read that
record. Their results are gathered as `Findings`, which the pages and the plots draw.

| Module | Job |
|---|---|
| `_estimator`, `_parameters` | The public class, and its checked parameters |
| `_analysis` | The steps of a fit, in order, and those of ``evaluate``. Start here |
| `candidates/` | How each kind of model is fitted and scored on a fold |
| `cross_validation/` | The folds, and the record of out-of-fold scores |
| `metrics/` | Scores, and the intervals of differences between models |
| `_verdict` | The public `Verdict` record |
| `_verdict_rules`, `_recommendation` | Is the baseline adequate, and what to use |
| `_verdict_sentences`, `_next_steps` | The verdict in words, and as code to run |
| `causes/` | Why the baseline falls short, with a module for each cause |
| `_robustness`, `_near_duplicates` | Scores on later rows, new values and new texts |
| `cautions/` | Reasons to doubt the verdict, such as a leak |
| `pairs/` | How dependent each pair of features is, and what that costs |
| `_features` | ``features_``, and how features relate to the columns of ``X`` |
| `_text` | What is measured and shown differently for a text feature |
| `transformer/` | The two outputs of ``transform`` |
| `_records`, `_shown` | The results, and the parts of them that people are shown |
| `_state` | What a pickle holds |
"""
