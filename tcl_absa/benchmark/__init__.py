"""Measuring the model: grids of training runs with their tables, and speed against the usual classifier."""
