"""One review: its mentions in colour and in words, and why each was judged so."""

from typing import Any

from modeling_tcl.aspect_tree import ASPECT, MAX_HOPS, UNREACHABLE
from modeling_tcl.reviews import Mention, Review, Topics
from modeling_tcl.spans import MAX_TEXT_CHARS, find_mentions

from ..console import say
from ..prediction.analyzer import Analyzer
from ..prediction.explanation import WordEffect, strongest, tree_branches
from ..prediction.languages import LanguageCount
from ..prediction.word_forms import advice, near_misses
from ..rendering import render

_LEAST_EFFECT, _LEAST_OUTSIDE_AN_OPINION = 0.05, 0.25
_REFUSED = {
    "empty_text": "Type a review first.",
    "too_long": f"The text or an aspect is too long. A text's limit is {MAX_TEXT_CHARS:,} characters.",
}


def _place(relation: str) -> str:
    label, _, side = relation.rpartition(":")
    if side == "con":
        return f"{label} links away" if int(label) < MAX_HOPS else f"{label} or more links away"
    if side in ("head", "child"):
        return f"One link {'up' if side == 'head' else 'down'} ({label})"
    return "Not linked" if relation == UNREACHABLE else "Linked in another way"


def _is_a_reason(word: WordEffect, mention: Mention) -> bool:
    """Hiding a word such as "was" also moves the result, but only because it breaks the sentence."""
    if not word.word[0].isalnum() or (word.relation == ASPECT and not mention.implicit):
        return False
    if any(find_mentions(opinion.text, word.word) for opinion in mention.opinions):
        return abs(word.effect) >= _LEAST_EFFECT and (
            word.is_key_phrase or abs(word.effect) >= _LEAST_OUTSIDE_AN_OPINION
        )
    return word.is_key_phrase and abs(word.effect) >= (_LEAST_OUTSIDE_AN_OPINION if mention.opinions else _LEAST_EFFECT)


def _why(analyzer: Analyzer, review: Review, mention: Mention) -> dict[str, Any]:
    words = analyzer.explain(review.text, mention)
    return {
        "mention": mention,
        "reasons": strongest([word for word in words if _is_a_reason(word, mention)]),
        "branches": {_place(relation): own for relation, own in tree_branches(words).items()},
    }


def judged_html(analyzer: Analyzer, text: str, aspects: Topics | None, explained: int) -> str:
    review = analyzer(text, aspects)
    say(*filter(None, [LanguageCount(analyzer._reader, [text]).remark()]))
    if review.status in _REFUSED:
        raise ValueError(_REFUSED[review.status])
    segments: list[tuple[str, Mention | None]] = []
    position = 0
    for mention in review.mentions:
        if mention.mention_start >= position:  # two aspects can share words
            segments += [(text[position : mention.mention_start], None), (mention.mention, mention)]
            position = mention.mention_end
    segments.append((text[position:], None))
    hints = advice(near_misses(text, aspects, review.not_mentioned), aspects) if aspects else []
    explained = min(explained, len(review.mentions) - 1)
    why = _why(analyzer, review, review.mentions[explained]) if review.mentions else {}
    values = {"review": review, "segments": segments, "hints": hints, "explained": explained}
    return render("page/templates/judged.html", labels=analyzer.labels, **values, **why)
