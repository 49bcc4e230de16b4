"""Metrics, and scoring a model on labelled data."""
