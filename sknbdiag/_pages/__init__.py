"""Plain records to HTML: markup, charts, the style sheet, and a model's review page."""
