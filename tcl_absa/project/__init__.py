"""The store: one SQLite file with reviews, mentions, corrections, topics and issues. Spreadsheets go in and out."""
