"""`pipeline("aspect-sentiment")`: raw text in; aspects, opinions and requests out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from typing import TYPE_CHECKING, Any

from transformers import Pipeline

from .chunks import read_in_chunks
from .reviews import Mention, Request, Review, ReviewReader
from .spans import Markers, check_length

if TYPE_CHECKING:  # transformers 4 copies only the files that this one names
    from .aspect_tree import ASPECT  # noqa: F401
    from .batching import Row  # noqa: F401
    from .cleaning import Cleaned  # noqa: F401
    from .features import Passage  # noqa: F401
    from .inference import Runner  # noqa: F401
    from .key_phrases import POS_TAGS  # noqa: F401
    from .learned_parse import word_row  # noqa: F401
    from .parsing import Parser  # noqa: F401
    from .passages import tile  # noqa: F401
    from .segmenting import word_offsets  # noqa: F401
    from .strategies import ENCODINGS  # noqa: F401
    from .tagging import IGNORED  # noqa: F401
    from .torch_backend import collate  # noqa: F401

Answer = list[dict[str, Any]]


class AspectSentimentPipeline(Pipeline):
    """Gives each input a list of `label` and `score`. It batches by length itself, whatever `batch_size` is.

    For plain text, the list holds the likeliest label of each mention that was found, with `aspect`, `start` and `end`;
    and with `opinions`, `implicit` and `request`, if the checkpoint finds opinions. For `"The [[service]] is poor."` or
    `{"text": ..., "text_pair": aspect}`, it holds every label, the likeliest first, or the `top_k` of them. A dict may
    have a `heading`. Among several inputs, a bad one gets `{"error": ..., "index": ...}`, and the others their answers.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def _sanitize_parameters(
        self, top_k: Any = None, heading: Any = None, batch_size: Any = None, num_workers: Any = None
    ) -> tuple[dict[str, Any], ...]:
        if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
            raise ValueError(f"top_k is {top_k!r}; it must be a whole number from 1.")
        return {} if heading is None else {"heading": heading}, {}, {} if top_k is None else {"top_k": top_k}

    @property
    def reader(self) -> ReviewReader:
        return ReviewReader(self.model, self.tokenizer)

    def __call__(self, inputs: Any, **parameters: Any) -> Any:
        """A list of answers for a list, a lazy iterator for a dataset or a generator, and otherwise one answer."""
        before, _, after = self._sanitize_parameters(**parameters)
        before, after = self._preprocess_params | before, self._postprocess_params | after
        if isinstance(inputs, str | bytes | Mapping) or not (
            isinstance(inputs, Iterable) or hasattr(inputs, "__len__")
        ):
            return self.postprocess(self._forward(self.preprocess(inputs, **before)), **after)
        answers = self._answers(inputs, before, after)
        return list(answers) if isinstance(inputs, list | tuple) or hasattr(inputs, "tolist") else answers

    def _answers(self, inputs: Iterable[Any], before: dict[str, Any], after: dict[str, Any]) -> Iterator[Any]:
        def checked(item: Any) -> Request | ValueError:
            try:
                return self.preprocess(item, **before)
            except ValueError as error:
                return error

        requests, again = tee(map(checked, inputs))
        reviews = read_in_chunks(self.reader, (each if isinstance(each, Request) else Request("") for each in again))
        for index, (request, review) in enumerate(zip(requests, reviews, strict=True)):
            try:
                if isinstance(request, ValueError):
                    raise request
                yield self.postprocess((request, review), **after)
            except ValueError as error:
                yield {"error": str(error), "index": index}

    def preprocess(self, item: Any, heading: Any = None) -> Request:
        fields = item if isinstance(item, Mapping) else {"text": item}
        text, aspect = fields.get("text"), fields.get("text_pair", fields.get("aspect"))
        heading = fields.get("heading", heading)
        is_known = fields.keys() <= {"text", "text_pair", "aspect", "heading"}
        if not (is_known and isinstance(text, str) and isinstance(aspect, str | None)):
            raise ValueError(f'An input is a string or {{"text": ..., "text_pair": aspect}}, not {item!r:.80}.')
        if not isinstance(heading, str | None):
            raise ValueError(f'A heading is a string, not {heading!r:.80}. For one each, pass {{"text", "heading"}}.')
        check_length(text)
        if aspect is None and text.strip() and not Markers(text).aspects:
            self.reader.check_can_find()
        return Request(text, None if aspect is None else {aspect: [aspect]}, heading=heading or "")

    def _forward(self, request: Request) -> tuple[Request, Review]:
        return request, self.reader.read([request])[0]

    def postprocess(self, judged: tuple[Request, Review], top_k: int | None = None) -> Answer:
        request, review = judged
        if request.topics is None and len(Markers(request.text).aspects) != 1:
            if review.status == "too_long":
                raise ValueError(f"Each marked aspect of {request.text[:80]!r} is longer than the model's window.")
            too_long = [{"aspect": each, "error": "It is longer than the model's window."} for each in review.too_long]
            return [*map(self._described, review.mentions), *too_long]
        if not review.mentions:
            aspect = next(iter(request.topics or ["[[...]]"]))
            raise ValueError(f"The aspect {aspect!r} can't be judged in {request.text[:80]!r}: {review.status}.")
        ranked = sorted(review.mentions[0].probabilities.items(), key=lambda pair: -pair[1])
        return [{"label": label, "score": score} for label, score in ranked[:top_k]]

    def _described(self, mention: Mention) -> dict[str, Any]:
        fields = {"label": mention.prediction, "score": mention.confidence, "aspect": mention.aspect}
        fields |= {"start": mention.mention_start, "end": mention.mention_end}
        if self.model.config.finds_opinions:
            opinions = [dict(vars(opinion)) for opinion in mention.opinions]
            fields |= {"opinions": opinions, "implicit": mention.implicit, "request": mention.request}
        return fields
