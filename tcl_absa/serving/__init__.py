"""`tcl-absa serve`: `page` lays out the Gradio page, and `actions` is what its buttons do."""
