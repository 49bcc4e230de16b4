"""An export in ONNX Runtime, with the methods of `TCLModel` that prediction calls."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from modeling_tcl import TCLConfig, TCLOutput

ENCODER, SPAN_HEAD, OPINION_HEAD, JUDGE = "encoder.onnx", "span_head.onnx", "opinion_head.onnx", "judge.onnx"


def import_onnx(name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f'ONNX exports need {name}. Run: pip install "tcl-absa[onnx]"') from error


class _Judged(NamedTuple):
    logits: Tensor
    link_logits: Tensor | None = None


class _Graph:
    """Takes its inputs by name, and ignores others."""

    def __init__(self, path: Path, threads: int) -> None:
        runtime = import_onnx("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Threads that spin between runs would take their cores from the parser.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ValueError(f"{path} is missing or damaged. Export again. ({error})") from error
        self.names = [each.name for each in self.session.get_inputs()]

    def outputs(self, **inputs: Any) -> list[Tensor]:
        return list(map(torch.from_numpy, self.session.run(None, {name: inputs[name].numpy() for name in self.names})))

    def __call__(self, piece_states: Tensor | None = None, **inputs: Any) -> Tensor:
        return self.outputs(piece_states=piece_states, **inputs)[0]


class OnnxModel:
    device = torch.device("cpu")
    training = False

    def __init__(self, folder: Path) -> None:
        self.config = TCLConfig.from_pretrained(folder)
        threads = torch.get_num_threads()  # which heeds OMP_NUM_THREADS
        self.chunks_at_once = min(threads, 2)
        self.encode = _Graph(folder / ENCODER, threads)
        self.span_head = _Graph(folder / SPAN_HEAD, threads) if self.config.finds_aspects else None
        self.opinion_head = _Graph(folder / OPINION_HEAD, threads) if self.config.finds_opinions else None
        self._judge = _Graph(folder / JUDGE, threads)

    def eval(self) -> "OnnxModel":
        return self

    def judge(self, piece_states: Tensor, **inputs: Tensor) -> _Judged:
        return _Judged(*self._judge.outputs(piece_states=piece_states, **inputs))

    def __call__(self, **inputs: Tensor) -> TCLOutput:
        piece_states = self.encode(**inputs)
        spans, opinions = (head(piece_states) if head else None for head in (self.span_head, self.opinion_head))
        return TCLOutput(**self.judge(piece_states, **inputs)._asdict(), span_logits=spans, opinion_logits=opinions)
