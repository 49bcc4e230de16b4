"""`tcl-absa serve`: `app` lays out the Gradio page, and `actions` is what its buttons do."""
