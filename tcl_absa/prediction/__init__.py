"""`predict` on files. `columns` is the only module here that `Analyzer` may import."""
