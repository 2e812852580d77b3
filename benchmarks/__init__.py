"""Measurements of sknbdiag. Run ``python -m benchmarks --help`` in a checkout."""
