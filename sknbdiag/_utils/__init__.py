"""Code that knows of no model: parameters, threads, compiling and shared formulas."""
