"""A project's numbers and findings, as HTML, JSON and a workbook. It runs no model."""
