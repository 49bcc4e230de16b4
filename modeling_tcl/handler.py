"""Serves this checkpoint on Inference Endpoints. Each checkpoint has a copy, which needs only the files beside it."""

import importlib
import importlib.machinery
import importlib.util
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch


def _import_beside(folder: Path, *names: str) -> list[Any]:
    """The checkpoint's files import each other relatively, so they are loaded as one package."""
    package = importlib.machinery.ModuleSpec(f"tcl_checkpoint_{uuid.uuid4().hex}", None, is_package=True)
    package.submodule_search_locations = [str(folder)]
    sys.modules[package.name] = importlib.util.module_from_spec(package)
    return [importlib.import_module(f"{package.name}.{name}") for name in names]


def _opinion_fields(mention: Any) -> dict[str, Any]:
    return {"opinions": list(map(vars, mention.opinions)), "implicit": mention.implicit, "request": mention.request}


class EndpointHandler:
    """Takes `{"inputs": X}` or `{"inputs": [X, ...]}`, and gives each X a list of `label` and `score`.

    For `"The [[service]] is poor."` or `{"text": ..., "text_pair": aspect}`, the list holds every label, the likeliest
    first, or the `top_k` of `parameters`. For plain text, it holds the likeliest label of each aspect that was found,
    with `aspect`, `start` and `end`; and with `opinions` and `implicit`, if the checkpoint finds opinions.
    In a list of inputs, a bad one gets `{"error": ..., "index": ...}`, and the others their answers.
    """

    def __init__(self, path: str = "") -> None:
        folder = Path(path or Path(__file__).parent).resolve()
        self.reviews, self.spans, models, tokenizers = _import_beside(folder, "reviews", "spans", "model", "tokenizer")
        model = models.TCLModel.from_pretrained(str(folder)).to("cuda" if torch.cuda.is_available() else "cpu")
        self.reader = self.reviews.ReviewReader(model, tokenizers.TCLTokenizer.from_pretrained(str(folder)))

    def __call__(self, data: dict[str, Any]) -> list[Any]:
        if not isinstance(data, dict) or "inputs" not in data:
            raise ValueError('The request needs "inputs".')
        if not isinstance(parameters := data.get("parameters") or {}, dict):
            raise ValueError(f'"parameters" is {parameters!r:.80}; it must be an object such as {{"top_k": 1}}.')
        top_k = parameters.get("top_k")
        if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
            raise ValueError(f"top_k is {top_k!r}; it must be a whole number from 1.")
        if not isinstance(data["inputs"], list):
            request = self._request(data["inputs"])
            return self._answer(request, self.reader.read([request])[0], top_k)

        answers: dict[int, Any] = {}
        requests = {}

        @contextmanager
        def alone(index: int) -> Iterator[None]:
            try:
                yield
            except ValueError as error:
                answers[index] = {"error": str(error), "index": index}

        for index, item in enumerate(data["inputs"]):
            with alone(index):
                requests[index] = self._request(item)
        for (index, request), review in zip(requests.items(), self.reader.read(list(requests.values())), strict=True):
            with alone(index):
                answers[index] = self._answer(request, review, top_k)
        return [answers[index] for index in sorted(answers)]

    def _request(self, item: Any) -> Any:
        fields = item if isinstance(item, dict) else {"text": item}
        text, aspect = fields.get("text"), fields.get("text_pair", fields.get("aspect"))
        is_known = fields.keys() <= {"text", "text_pair", "aspect"}
        if not is_known or not isinstance(text, str) or not isinstance(aspect, str | None):
            raise ValueError(f'An input is a string or {{"text": ..., "text_pair": aspect}}, not {item!r:.80}.')
        self.spans.check_length(text)
        if aspect is None and text.strip() and not self.spans.Markers(text).aspects:
            self.reader.check_can_find()
        return self.reviews.Request(text, None if aspect is None else {aspect: [aspect]})

    def _answer(self, request: Any, review: Any, top_k: int | None) -> list[dict[str, Any]]:
        if request.topics is None and len(self.spans.Markers(request.text).aspects) != 1:
            if review.status == "too_long":
                raise ValueError(f"Each marked aspect of {request.text[:80]!r} is longer than the model's window.")
            return [
                {
                    "label": mention.prediction,
                    "score": mention.confidence,
                    "aspect": mention.aspect,
                    "start": mention.mention_start,
                    "end": mention.mention_end,
                    **(_opinion_fields(mention) if self.reader.finds_opinions else {}),
                }
                for mention in review.mentions
            ] + [{"aspect": aspect, "error": "It is longer than the model's window."} for aspect in review.too_long]
        if not review.mentions:
            aspect = next(iter(request.topics or ["[[...]]"]))
            raise ValueError(f"The aspect {aspect!r} can't be judged in {request.text[:80]!r}: {review.status}.")
        ranked = sorted(review.mentions[0].probabilities.items(), key=lambda pair: -pair[1])
        return [{"label": label, "score": score} for label, score in ranked[:top_k]]
