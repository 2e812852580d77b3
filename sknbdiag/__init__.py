"""Diagnose and repair naive Bayes."""
