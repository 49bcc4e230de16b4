"""ONNX exports: one graph for each step of the model, so that a sentence is still encoded once."""
