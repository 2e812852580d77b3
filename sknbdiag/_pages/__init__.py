"""The two HTML pages, drawn from plain records after a fit.

`_review` is a fitted model's page, and `_report` the diagnostics'. Both are built from
`_markup`, `_svg` and the files in ``templates``. Nothing here reads an estimator.
"""
