"""A user's labelled file: a table, or a file in the format of some corpus."""

from pathlib import Path

from modeling_tcl.checksums import file_sha256
from preprocessing.examples import Corpus, ReadOptions
from preprocessing.readers import read_json_corpus, read_text_corpus, with_options
from preprocessing.readers.opinions import is_opinion_line
from preprocessing.readers.points import is_points_line
from preprocessing.readers.three_line import PLACEHOLDER

from ..project.store import is_project
from ..tables import check_readable, open_table
from ..tables.delimited import has_header, open_delimited
from ..tables.encoding import read_text
from ..tables.records import load_json, table_from_json
from ..tables.table import SYNONYMS
from .corrected import read_project
from .labelled_table import read_table


def read_labelled(path: Path, options: ReadOptions | None = None) -> Corpus:
    """Read a file, telling its format from the suffix and, for .json, .jsonl and .txt, from the contents."""
    options = options or ReadOptions()
    check_readable(path)
    suffix, encoding = path.suffix.lower(), options.encoding
    header_names = [options.text_column] if options.text_column else (*SYNONYMS["text"], "prediction")
    first_line = read_text(path, encoding).lstrip().partition("\n")[0] if suffix in (".txt", ".jsonl") else ""
    is_corpus = is_points_line(first_line) or (suffix == ".txt" and is_opinion_line(first_line))
    if is_project(path):
        corpus = read_project(path)
    elif suffix == ".txt" and not (is_corpus or PLACEHOLDER in first_line) and has_header(path, header_names, encoding):
        corpus = read_table(open_delimited(path, header_names, encoding), options)
    elif is_corpus or suffix in (".xml", ".raw", ".seg", ".txt", ".apc", ""):
        corpus = read_text_corpus(path, read_text(path, encoding), options)
    elif suffix == ".json":
        document = load_json(path, encoding)
        corpus = read_json_corpus(path, document) or read_table(table_from_json(path, document), options)
    else:
        table = open_table(path, header_names=header_names, sheet=options.sheet, encoding=encoding)
        corpus = read_table(table, options)
    corpus.sha256 = file_sha256(path)
    return with_options(corpus, options)
