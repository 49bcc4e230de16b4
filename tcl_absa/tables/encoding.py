"""Bytes into text: in the encoding that the user names, or else the one that `chardet` finds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from ..notices import Notice

# Among all code pages, a short Western file passes for a Central European one, and its accents are misread.
_CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251")
_EXAMINED_BYTES = 100_000_000


def detect_encoding(path: Path, named: str | None = None) -> str:
    if named:
        try:
            return "utf-8-sig" if "é".encode(named, "replace") == "é".encode() else named
        except LookupError as error:
            raise ValueError(Notice("no_such_encoding", encoding=named)) from error
    with path.open("rb") as file:
        head = file.read(_EXAMINED_BYTES)
    found = chardet.detect(head, max_bytes=_EXAMINED_BYTES, include_encodings=_CANDIDATES)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            yield file
    except UnicodeError as error:
        raise _bad_bytes(path, encoding) from error


def _bad_bytes(path: Path, encoding: str) -> ValueError:
    text = path.read_bytes().decode(encoding, "replace")
    if "\0" in text or "\x03\x04" in text:
        return ValueError(f"{path} is not a text file. If it is a workbook or Parquet, give it that suffix.")
    line = text.count("\n", 0, text.find("\ufffd")) + 1
    return ValueError(Notice("bad_bytes", file=path, line=line, encoding=encoding.upper().removesuffix("-SIG")))


def encoding_notes(path: Path, encoding: str, named: str | None) -> list[str]:
    """A file that mixes UTF-8 with a code page is refused, since either reading would garble some of it."""
    if named or encoding.lower().startswith("utf"):
        return []
    with path.open("rb") as file:
        if any(not line.isascii() and "\ufffd" not in line.decode(errors="replace") for line in file):
            raise _bad_bytes(path, "utf-8")
    return [Notice("other_encoding", file=path, encoding=encoding)]


def read_text(path: Path, named: str | None = None) -> str:
    """The whole file, with every kind of line end as "\\n"."""
    encoding_notes(path, encoding := detect_encoding(path, named), named)
    with open_text(path, encoding) as file:
        return file.read()
