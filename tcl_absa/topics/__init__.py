"""A vector for each mention; sorting mentions into topics, finding topics, and grouping issues. It needs no torch."""
