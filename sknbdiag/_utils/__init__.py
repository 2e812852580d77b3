"""Plumbing that knows of no model: parameters, pickles, threads and compiling."""
