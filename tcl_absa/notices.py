"""Notices are data: a kind and its fields. The command line and the page each put them into their own words."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Any, Literal

Level = Literal["error", "warning", "note", "done"]
Reader = Literal["terminal", "page"]
_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_LEVELS: dict[str, Level] = {kind: level for level in ("error", "warning", "note", "done") for kind in _WORDS[level]}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Counting(Formatter):
    """`{rows:#new row}` gives "1 new row" or "2 new rows"."""

    def format_field(self, value: Any, format_spec: str) -> str:
        return counted(value, format_spec[1:]) if format_spec.startswith("#") else format(value, format_spec)


def _worded(kind: str, fields: Mapping[str, Any], reader: Reader) -> str:
    words = _WORDS[_LEVELS[kind]][kind]
    options = {name: own[reader] for name, own in _WORDS["options"].items()}
    fields = {name: own.words(reader) if isinstance(own, Notice) else own for name, own in fields.items()}
    return _Counting().format(words if isinstance(words, str) else words[reader], option=options, **fields)


class Notice(str):
    """As a string it is the terminal's line, so it can be said, or raised as `ValueError(Notice(...))`."""

    kind: str
    fields: dict[str, Any]

    def __new__(cls, kind: str, **fields: Any) -> "Notice":
        prefix = "Warning: " if _LEVELS[kind] == "warning" else ""
        notice = super().__new__(cls, prefix + _worded(kind, fields, "terminal"))
        notice.kind, notice.fields = kind, fields
        return notice

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.kind,), self.fields

    @property
    def level(self) -> Level:
        return _LEVELS[self.kind]

    def words(self, reader: Reader) -> str:
        return _worded(self.kind, self.fields, reader)


def notice_of(error: BaseException) -> Notice:
    given = error.args[0] if error.args else None
    return given if isinstance(given, Notice) else Notice("failure", reason=str(error))


def listing(names: Any, most: int = 30) -> str:
    quoted = [repr(str(name)[:40]) for name in names]
    return (", ".join(quoted[:most]) + (", …" if len(quoted) > most else "")) or "none"
