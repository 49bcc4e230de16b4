"""Merging the spellings of an aspect: letter case, spacing, and English plurals."""

from collections.abc import Collection

from ..prediction.word_forms import singular


def spelling_key(aspect: str) -> str:
    return " ".join(aspect.casefold().replace("\u2019", "'").split())


def merge_plurals(keys: Collection[str]) -> dict[str, str]:
    """Each key's group. A plural joins its singular only if that occurs too, so no word is ever invented."""
    return {key: one if (one := singular(key)) in keys else key for key in keys}
