"""Fine-tuning a model that finds things on a few rows, without losing what it knew.

A user's file says nothing of most words, and nothing of other domains. There, the model's own findings from before
the run stand in as labels.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.examples import Example
from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Request
from modeling_tcl.spans import CharSpan
from preprocessing.sources.sample import example_reviews
from preprocessing.splits import without_overlap

from ..checkpoints.loading import Checkpoint
from ..console import say
from .distillation import as_example
from .held_out import Parts, pooled

REHEARSAL = "rehearsal"  # the source's name


def _is_clear(span: CharSpan, others: Sequence[CharSpan]) -> bool:
    return all(span[1] <= start or end <= span[0] for start, end in others)


def filled_in(given: Example, found: Example) -> Example:
    """`given`, and whatever of `found` it neither contradicts nor repeats."""
    spans, triplets = given.spans, given.triplets
    if not given.complete:
        taken = [*((span.start, span.end) for span in spans), *given.struck, *(each.opinion for each in triplets)]
        spans += tuple(span for span in found.spans if _is_clear((span.start, span.end), taken))
    if not given.complete_opinions:
        places = [(span.start, span.end) for span in spans]
        taken = [*places, *given.struck, *(each.opinion for each in triplets)]
        settled = {each.aspect for each in triplets if each.aspect}  # the user has said what their opinions are
        for triplet in found.triplets:
            # The user may have drawn an aspect's ends elsewhere, or denied it.
            same = (place for place in places if triplet.aspect and not _is_clear(place, [triplet.aspect]))
            if _is_clear(triplet.opinion, taken) and triplet.aspect not in settled:
                triplets += (replace(triplet, aspect=next(same, None)),)
    # Where the user has said what is a request, that holds for the mentions that they gave.
    said = [*((span.start, span.end) for span in given.spans), *(each.opinion for each in given.triplets)]
    guessed = [span for span in found.requests or () if given.requests is None or span not in said]
    requests = None if found.requests is None else (*(given.requests or ()), *guessed)
    triplets = tuple(dict.fromkeys(triplets))
    return replace(given, spans=spans, triplets=triplets, requests=requests, complete=True, complete_opinions=True)


def _without_labels(example: Example) -> Example:
    """For a new set of labels, the old model still says where aspects are, but not how to judge them."""
    return replace(
        example,
        spans=tuple(replace(span, label=None) for span in example.spans),
        triplets=tuple(replace(triplet, label="") for triplet in example.triplets),
    )


def adapting_parts(
    trains: Parts, held_out: Sequence[Example], start: Checkpoint, labels: Sequence[str], rehearsal: float
) -> Parts:
    """The training examples, filled in, and `rehearsal` times as much text again from the built-in reviews."""
    reader = start.reader()
    keeps_labels = set(map(normalise_label, reader.labels)) <= set(map(normalise_label, labels))
    wanted = rehearsal * sum(len(example.text) for example in pooled(trains))
    known = without_overlap(map(Example, example_reviews()), held_out)
    known = known[: bisect_left(list(accumulate(len(example.text) for example in known)), wanted) + bool(wanted)]
    if known:
        say(f"So that it keeps what it knows, it also rehearses its own reading of {len(known)} built-in reviews.")

    def found(examples: Sequence[Example]) -> list[Example]:
        reviews = read_in_chunks(reader, (Request(each.text, heading=each.heading) for each in examples))
        made = [as_example(review, reader) for review in reviews]
        return made if keeps_labels else list(map(_without_labels, made))

    parts = {}
    for name, examples in trains.items():
        partial = [each for each in examples if not (each.complete and each.complete_opinions)]
        whole = [each for each in examples if each.complete and each.complete_opinions]
        parts[name] = [*whole, *map(filled_in, partial, found(partial))]
    return parts | ({REHEARSAL: found(known)} if known else {})
