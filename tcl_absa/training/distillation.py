"""Learning from another checkpoint: its probabilities for the training aspects, and its labels for raw reviews."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from modeling_tcl.batching import Row
from modeling_tcl.checksums import file_sha256
from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.examples import Example, Span, Triplet
from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Review, ReviewReader
from modeling_tcl.spans import CharSpan
from preprocessing.examples import Corpus
from preprocessing.sources.corpora import Source

from ..checkpoints.finding import find_checkpoint, title_of
from ..checkpoints.records import data_history, true_record, weights_sha256
from ..console import progress_bar, say
from ..runtime.opening import open_reader
from ..tables.review_files import InputChoice, ReviewFile

TEACHER_FIELD = "teacher_probabilities"  # of a training row: [aspects, labels]
_CHUNK_ROWS = 256


def as_example(review: Review, reader: ReviewReader) -> Example:
    """What a model found in a review, as if it were the truth."""
    spans, triplets = [], []
    for mention in review.mentions:
        place, label = (mention.mention_start, mention.mention_end), normalise_label(mention.prediction)
        spans += [] if mention.implicit else [Span(*place, label)]
        triplets += [Triplet(None if mention.implicit else place, (o.start, o.end), label) for o in mention.opinions]
    opinions: dict[str, Any] = {"triplets": tuple(triplets), "complete_opinions": reader.finds_opinions}
    if reader.finds_requests:
        opinions["requests"] = tuple((each.mention_start, each.mention_end) for each in review.mentions if each.request)
    return Example(review.text, tuple(spans), is_review=True, **opinions)


def is_model_labelled(source: Source) -> bool:
    return "labelled_by" in source.about


class Teacher:
    def __init__(self, name: str, unlabelled: InputChoice | None, token: str | None) -> None:
        folder = find_checkpoint(name, token=token)
        self.reader = open_reader(folder, precision="fp32")
        self.unlabelled = unlabelled
        # Its own data passes its credit on to the student.
        self.about: dict[str, Any] = {"name": title_of(name, folder), "data": data_history(true_record(folder))}
        self.about["weights_sha256"] = weights_sha256(folder)
        self.labels = list(map(normalise_label, self.reader.labels))
        self._judged: dict[tuple[str, CharSpan], list[float]] = {}

    def check_labels(self, labels: Iterable[str]) -> None:
        if unknown := sorted(set(map(normalise_label, labels)) - set(self.labels)):
            raise ValueError(
                f"The data has the labels {', '.join(unknown)}, but the teacher's are {', '.join(self.labels)}."
            )

    def label_reviews(self) -> Source:
        """The unlabelled file, with the aspects that the teacher finds and the labels that it gives them."""
        assert self.unlabelled is not None
        if not self.reader.finds_aspects:
            raise ValueError(f"The teacher {self.about['name']} can't find aspects, so it can't label --unlabelled.")
        path = self.unlabelled.path
        try:
            file = ReviewFile(self.unlabelled)
        except ValueError as error:  # the readers name the options of a command's main file
            raise ValueError(re.sub(r"--(?:text-)?(column|sheet)\b", r"--unlabelled-\1", str(error))) from error
        requests = [request for _, _, own in file for request in own]
        corpus = Corpus(path.name, remarks=file.table.notes, sha256=file_sha256(path))
        with progress_bar() as bar:
            for review in bar.track(read_in_chunks(self.reader, requests), len(requests), description="Labelling"):
                if review.status not in ("ok", "no_aspect"):
                    corpus.counts["empty or over-long reviews skipped"] += 1
                    continue
                corpus.examples.append(as_example(review, self.reader))
                corpus.counts["aspects model-labelled"] += len(corpus.examples[-1].spans)
                for mention in review.mentions:
                    start, end = mention.context
                    key = review.text[start:end], (mention.mention_start - start, mention.mention_end - start)
                    self._judged[key] = list(mention.probabilities.values())
        if not any(example.spans for example in corpus.examples):
            raise ValueError(f"The teacher found no aspect in {path}. Is --unlabelled-column the right one?")
        return Source(corpus.name, {"train": corpus}, {"labelled_by": self.about["name"]})

    def add_probabilities(self, rows: Sequence[Row], labels: Sequence[str]) -> None:
        """Give each row the teacher's probabilities, in the order of `labels`."""
        order = [self.labels.index(normalise_label(label)) for label in labels]
        keyed = [[(row["text"], (start, end)) for start, end in row["spans"]] for row in rows]
        waiting = [keys for keys in keyed if any(key not in self._judged for key in keys)]
        if waiting:
            say(f"The teacher judges {sum(map(len, waiting)):,} training aspects.")
        with progress_bar() as bar:
            for first in bar.track(range(0, len(waiting), _CHUNK_ROWS), description="Judging"):
                self._judge(waiting[first : first + _CHUNK_ROWS])
        for row, keys in zip(rows, keyed, strict=True):
            row[TEACHER_FIELD] = [[self._judged[key][label] for label in order] for key in keys]

    def _judge(self, sentences: Sequence[list[tuple[str, CharSpan]]]) -> None:
        featurizer = self.reader.tokenizer.featurizer()
        passages = [
            (keys[0][0], passage)
            for keys in sentences
            for passage in featurizer.passages(keys[0][0], [span for _, span in keys], split=False)
        ]
        judged = self.reader.judge([passage for _, passage in passages])
        for (text, _), (passage, verdicts) in zip(passages, judged, strict=True):
            self._judged |= {(text, span): v.probabilities for span, v in zip(passage.spans, verdicts, strict=True)}
