"""Grids of runs, figures and the speed benchmark."""
