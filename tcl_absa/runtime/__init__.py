"""One ONNX form of a checkpoint: made on first use and cached, or exported. Only `making/` needs torch."""
