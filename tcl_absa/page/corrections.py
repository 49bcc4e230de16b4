"""What a visitor has corrected or confirmed. It goes by the mention's place in its text, and not by its row."""

import json
from collections.abc import Container, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from modeling_tcl.reviews import Mention
from modeling_tcl.spans import OPINION_SEPARATOR

from ..checkpoints.records import read_record_file

STRUCK = ""  # as a prediction
_FORMAT = 1


@dataclass(frozen=True)
class Correction:
    text: str
    start: int
    end: int
    implicit: bool
    opinions: str
    prediction: str | None = None
    topic: str | None = None


def _key(text: str, mention: Mention) -> tuple[str, int, int]:
    return text, mention.mention_start, mention.mention_end


class Corrections:
    def __init__(self, path: Path) -> None:
        self.path = path
        saved = [Correction(**each) for each in read_record_file(path)["corrections"]] if path.is_file() else []
        self._all = {(each.text, each.start, each.end): each for each in saved}

    def of(self, text: str, mention: Mention) -> Correction | None:
        return self._all.get(_key(text, mention))

    def count_absent(self, texts: Container[str], found: Iterable[tuple[str, Mention]]) -> int:
        """The mentions in these texts that were given a sentiment, and are not among those found."""
        keys = {_key(text, mention) for text, mention in found}
        return sum(own.text in texts and key not in keys for key, own in self._all.items() if own.prediction)

    def change(self, text: str, mention: Mention, **changes: Any) -> None:
        """Saved at once. A correction whose `prediction` and `topic` are both None is taken back."""
        key, opinions = _key(text, mention), OPINION_SEPARATOR.join(each.text for each in mention.opinions)
        new = replace(self._all.get(key) or Correction(*key, mention.implicit, opinions), **changes)
        kept = {at: own for at, own in (self._all | {key: new}).items() if (own.prediction, own.topic) != (None, None)}
        write_text(self.path, json.dumps({"format_version": _FORMAT, "corrections": list(map(asdict, kept.values()))}))
        self._all = kept

    def training_rows(self) -> Iterator[dict[str, Any]]:
        """As rows of a corrected output of `predict`. The model knows no topics, so those are not among them."""
        for each in self._all.values():
            if each.prediction is not None:
                yield {
                    "text": each.text,
                    "mention": each.text[each.start : each.end],
                    "mention_start": each.start,
                    "mention_end": each.end,
                    "prediction": each.prediction,
                    "opinions": each.opinions,
                    "implicit": each.implicit,
                }
