"""Formulas and solvers on plain arrays, which know of no estimator."""
