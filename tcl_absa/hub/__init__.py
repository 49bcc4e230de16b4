"""A checkpoint as a Hub repository: its files, its card, and pushing it."""
