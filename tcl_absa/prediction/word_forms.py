"""English plurals, and the near misses that they cause, since terms match only whole words."""

import re
from collections.abc import Iterable
from functools import lru_cache

from modeling_tcl.reviews import Topics

from ..notices import Notice

_WORD = re.compile(r"\w+")


def spelling_key(phrase: str) -> str:
    return " ".join(phrase.lower().replace("\u2019", "'").split())


@lru_cache(maxsize=65_536)
def singular(term: str) -> str:
    """Of the last word, in lower case. Other forms stay, as "seating" is not "seat"."""
    from simplemma import lemmatize

    rest, space, last = term.lower().rpartition(" ")
    return rest + space + (lemmatize(last, lang="en").lower() if last.endswith(("s", "men")) else last)


def near_misses(text: str, topics: Topics, absent: Iterable[str]) -> set[tuple[str, str]]:
    """Pairs of a topic that `text` does not mention, and the text's words that differ from its own only in number."""
    words = _WORD.findall(text.lower())
    wanted = {singular(term): topic for topic in absent for term in topics[topic]}
    lengths = {len(term.split()) for term in wanted}
    phrases = {" ".join(words[at : at + length]) for length in lengths for at in range(len(words))}
    return {(wanted[singular(phrase)], phrase) for phrase in phrases if singular(phrase) in wanted}


def advice(misses: Iterable[tuple[str, str]], topics: Topics) -> list[Notice]:
    return [
        Notice("near_miss", words=words, aspect=topic, line=f"{topic}: {', '.join([*topics[topic], words])}")
        for topic, words in sorted(misses)
    ]
