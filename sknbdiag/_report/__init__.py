"""The HTML report. It draws its own figures, so it needs no optional package."""
