"""`Analyzer`, explanations, and `predict` on files."""
