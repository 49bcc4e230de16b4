"""Merging the spellings of an aspect: letter case, spacing, and English plurals."""

from collections.abc import Collection, Iterator

_PLURAL_ENDINGS = (
    ("s", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("men", "man"),
    *((f"{stem}es", stem) for stem in ("s", "x", "z", "ch", "sh", "o")),
)  # fmt: skip


def spelling_key(aspect: str) -> str:
    return " ".join(aspect.casefold().replace("\u2019", "'").split())


def _singulars(key: str) -> Iterator[str]:
    if len(key) > 2 and not key.endswith("ss"):
        yield from (key.removesuffix(plural) + singular for plural, singular in _PLURAL_ENDINGS if key.endswith(plural))


def merge_plurals(keys: Collection[str]) -> dict[str, str]:
    """Each key's group. A plural joins its singular only if that occurs too, so no word is ever invented."""
    return {key: next((singular for singular in _singulars(key) if singular in keys), key) for key in keys}
