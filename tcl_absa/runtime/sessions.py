"""ONNX Runtime's sessions."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def import_onnx(name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_module(name)


class Graph:
    """Takes its inputs by name, and ignores others. A call runs on its caller's thread, and several may run at once."""

    def __init__(self, path: Path) -> None:
        runtime = import_onnx("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # it plans for each shape of batch, and few come twice
        try:
            self.session = runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ValueError(f"{path} is missing or damaged. Copy it again, or export again. ({error})") from error
        self.names = [each.name for each in self.session.get_inputs()]

    def __call__(self, **inputs: Any) -> list[np.ndarray]:
        return list(self.session.run(None, {name: inputs[name] for name in self.names}))
