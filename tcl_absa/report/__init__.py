"""The HTML report: `summary` works out what `templates/report.html` shows."""
