"""Serves this checkpoint on Inference Endpoints, through its own pipeline."""

from pathlib import Path
from typing import Any

import torch
from transformers import pipeline


class EndpointHandler:
    """Takes `{"inputs": X}` or `{"inputs": [X, ...]}`, and `parameters`. `pipeline.py` describes X and the answers."""

    def __init__(self, path: str = "") -> None:
        folder, device = Path(path or Path(__file__).parent).resolve(), "cuda" if torch.cuda.is_available() else "cpu"
        self.pipeline = pipeline("aspect-sentiment", model=str(folder), trust_remote_code=True, device=device)

    def __call__(self, data: dict[str, Any]) -> Any:
        if not isinstance(data, dict) or "inputs" not in data:
            raise ValueError('The request needs "inputs".')
        if not isinstance(parameters := data.get("parameters") or {}, dict):
            raise ValueError(f'"parameters" is {parameters!r:.80}; it must be an object such as {{"top_k": 1}}.')
        return self.pipeline(data["inputs"], top_k=parameters.get("top_k"), heading=parameters.get("heading"))
