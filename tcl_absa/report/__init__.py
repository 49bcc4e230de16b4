"""From judged reviews to topics, statistics and the report. It runs no TCL model."""
