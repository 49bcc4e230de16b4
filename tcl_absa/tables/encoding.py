"""A text file's encoding: UTF-8, or what `charset-normalizer` finds, or what the user names."""

import codecs
import re
from pathlib import Path

UTF8 = "utf-8-sig"
# Among all code pages, the library takes short Western files for Central European ones, and misreads their accents.
_WIDE, _WESTERN = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"], ["cp1252"]
_WORD_BEYOND_ASCII = re.compile(rb"[\xc0-\xff]{4}")  # without one, a few accents would pass for Cyrillic as well


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with path.open("rb") as file:
        try:
            while chunk := file.read(1 << 20):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            return line + getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
    return None


def _has_utf8_accents(path: Path) -> bool:
    """Then its other bytes are a mistake, not another encoding."""
    with path.open("rb") as file:
        return any(not line.isascii() and "\ufffd" not in line.decode(errors="replace") for line in file)


def detect_encoding(path: Path, named: str | None = None) -> str:
    """Checked against the whole file. Valid UTF-8 is not put to the library, which misreads some that has emoji."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b", b"%PDF")):
        raise ValueError(f"{path} is not a text file. If it is a workbook or Parquet, give it that suffix.")
    try:
        encoding = UTF8 if named is None or "é".encode(named, "replace") == "é".encode() else named
    except LookupError as error:
        raise ValueError(f"{named!r} is no text encoding. --encoding takes names such as cp1250 or gbk.") from error
    line, is_wide = _first_bad_line(path, encoding), named is None and head.count(0) > len(head) // 8
    is_wide = is_wide or (named is None and head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)))
    if line is None and not is_wide:
        return encoding
    from charset_normalizer import from_path

    is_other = named is None and (is_wide or not _has_utf8_accents(path))
    candidates = _WIDE if is_wide else _WESTERN + ["cp1251"] * bool(_WORD_BEYOND_ASCII.search(path.read_bytes()))
    if is_other and (best := from_path(path, threshold=1, cp_isolation=candidates, preemptive_behaviour=False).best()):
        return best.encoding
    raise ValueError(
        f"{path}, line {line or 1}: these bytes are not {named or 'UTF-8'} text. Save the file as UTF-8, or name its "
        "encoding with --encoding."
    )


def encoding_notes(path: Path, encoding: str, named: str | None) -> list[str]:
    if named or encoding.startswith("utf"):
        return []
    return [f"{path} is not UTF-8, so it was read as {encoding.replace('cp', 'Windows-')}. --encoding names another."]


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole file, with every kind of line end as "\\n"."""
    return path.read_text(encoding=detect_encoding(path, encoding))
