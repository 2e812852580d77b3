"""Code that knows of no model, and that any step of a fit may use.

| Modules | Job |
|---|---|
| `_parameters`, `_messages` | Checking what users pass, and wording messages |
| `_parallel`, `_compile` | Threads, and compiling loops with numba |
| `_measures`, `_softmax`, `_arrays` | Formulas and array operations that are shared |
| `_solver` | Non-negative logistic regression, for stacking and reweighting |
| `_hessian`, `_importance_sampling` | The samples of rows that make the solver quick |
| `_files`, `_typing` | Writing a file safely, and the names of array types |
"""
