"""Training through Accelerate: `run` is the whole job, and `loop` the steps."""
