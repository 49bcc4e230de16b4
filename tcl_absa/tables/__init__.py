"""Streaming rows out of spreadsheets and their kin, for labelled data and raw reviews alike."""

from collections.abc import Collection
from pathlib import Path
from zipfile import is_zipfile

from ..notices import Notice
from .delimited import open_delimited
from .excel import open_excel, open_other_workbook
from .records import open_json, open_json_lines, open_lines, open_parquet
from .table import Table

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_WORKBOOKS = dict.fromkeys((".xlsx", ".xlsm"), open_excel) | dict.fromkeys(
    (".xls", ".xlsb", ".ods"), open_other_workbook
)
_JSON = {".json": open_json, ".jsonl": open_json_lines, ".ndjson": open_json_lines}


def check_readable(path: Path) -> None:
    if not path.is_file():
        raise FileNotFoundError(f"{path} is a folder, not a file." if path.is_dir() else f"{path} does not exist.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty.")


def open_table(
    path: Path, *, header_names: Collection[str], sheet: str | None = None, encoding: str | None = None
) -> Table:
    """Open a file by its suffix.

    Args:
        header_names: A row with one of these names is the header; rows above it are titles.
    """
    check_readable(path)
    suffix = path.suffix.lower()
    if encoding is not None and suffix in (*_WORKBOOKS, ".parquet"):
        raise ValueError(Notice("encoding_of_no_text", file=path))
    if suffix in _WORKBOOKS:
        return _WORKBOOKS[suffix](path, header_names, sheet)
    if sheet is not None:
        raise ValueError(Notice("sheet_of_no_workbook", file=path))
    if suffix in (*DELIMITED_SUFFIXES, *_JSON, ".txt", "") and is_zipfile(path):
        raise ValueError(f"{path} is not a text file. If it is a workbook, give it that suffix.")
    if suffix in DELIMITED_SUFFIXES:
        return open_delimited(path, header_names, encoding)
    if suffix in (".txt", ""):
        return open_lines(path, header_names, encoding)
    if suffix in _JSON:
        return _JSON[suffix](path, encoding)
    if suffix == ".parquet":
        return open_parquet(path)
    raise ValueError(f"{path}: can't read {suffix} files. Save it as .csv, .tsv, .xlsx, .jsonl, .parquet or .txt.")


__all__ = ["DELIMITED_SUFFIXES", "Table", "check_readable", "open_table"]
