"""Working out a text file's encoding."""

import codecs
from pathlib import Path

WINDOWS = "cp1252"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with path.open("rb") as file:
        try:
            while chunk := file.read(1 << 20):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
    return None


def _has_utf8_accents(path: Path) -> bool:
    """Whether some whole line is UTF-8 beyond ASCII, which Windows-1252 text almost never is by chance."""
    with path.open("rb") as file:
        return any(not line.isascii() and "\ufffd" not in line.decode(errors="replace") for line in file)


def detect_encoding(path: Path) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, checked against the whole file."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b", b"%PDF")):
        raise ValueError(f"{path} is not a text file. If it is a workbook or Parquet, give it that suffix.")
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), "utf-8")
    if encoding == "utf-8" and head.count(0) > len(head) // 8:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    line = _first_bad_line(path, encoding)
    if line is None:
        return encoding
    if encoding == "utf-8" and not _has_utf8_accents(path) and _first_bad_line(path, WINDOWS) is None:
        return WINDOWS
    raise ValueError(f"{path}, line {line}: these bytes are not {encoding.upper()} text. Save the file as UTF-8.")


def encoding_notes(path: Path, encoding: str) -> list[str]:
    return [f"{path} is not UTF-8, so it was read as Windows-1252."] if encoding == WINDOWS else []


def read_text(path: Path) -> str:
    """The whole file, with every kind of line end as "\\n"."""
    return path.read_text(encoding=detect_encoding(path))
