"""Findings as sentences, and as an HTML page that needs no optional package."""
