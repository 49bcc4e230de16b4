"""From judged reviews to the report. It runs no model."""
