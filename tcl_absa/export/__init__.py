"""ONNX exports: one graph for each step of the model, so that a sentence is still encoded once."""

from importlib import import_module
from typing import Any

ENCODER, SPAN_HEAD, JUDGE = "encoder.onnx", "span_head.onnx", "judge.onnx"


def import_onnx(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f'ONNX exports need {name}. Run: pip install "tcl-absa[onnx]"') from error
