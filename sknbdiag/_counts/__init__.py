"""Levels to class, single and pair counts, which add and merge."""
