"""The runtime's folder, which is an export's too, opened without torch or transformers."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from modeling_tcl.checksums import file_sha256
from modeling_tcl.features import Featurizer, Passage
from modeling_tcl.learned_parse import parse_from_states
from modeling_tcl.parsing import Parse, Parser, RuleParser, open_parser
from modeling_tcl.reviews import ReviewReader

from ..checkpoints.records import EXPORT_FILE, read_json, read_record_file
from .onnx_model import OnnxModel

CHECKSUMS = "files_sha256"
# What a config says by leaving these out.
_ABSENT = {
    **dict.fromkeys(("finds_opinions", "finds_requests", "reads_headings"), False),
    **dict.fromkeys(("bare_aspect_threshold", "complaint_threshold", "lone_complaint_threshold"), 0.0),
    "id2label": {"0": "LABEL_0", "1": "LABEL_1"},
}


class _LearnedParser(RuleParser):
    """For callers that have no piece states at hand, such as `explain`. It costs them a pass of the encoder."""

    reader: ReviewReader

    def _run(self, texts: Sequence[str], tags: bool) -> list[Parse]:
        runner, passages = self.reader.runner, [Passage(text, 0, (0, len(text))) for text in texts]
        rows = self.reader.tokenizer.featurizer().piece_rows(passages)

        def work(chosen: list[int]) -> None:
            states = runner.encode([rows[at] for at in chosen])
            parse_from_states(runner.backend, states, [passages[at] for at in chosen])

        runner.backend.run_in_batches(rows, work)
        return [passage.parse for passage in passages if passage.parse]


class _Tokenizer:
    """What reading needs of a `TCLTokenizer`."""

    def __init__(self, folder: Path, parser: Parser) -> None:
        saved, self.parser = read_json(folder / "tokenizer_config.json"), parser
        try:
            self.backend_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # the errors of tokenizers have no class of their own
            raise ValueError(f"{folder / 'tokenizer.json'} is missing or damaged ({error}). Export again.") from error
        self.settings: dict[str, Any] = saved["tcl"]
        self.model_input_names, self.model_max_length = saved["model_input_names"], saved["model_max_length"]
        self.pad_token_id, self.unk_token_id, self.mask_token_id = (
            self.backend_tokenizer.token_to_id(saved.get(f"{name}_token") or "") for name in ("pad", "unk", "mask")
        )

    def featurizer(self) -> Featurizer:
        return Featurizer(self.backend_tokenizer, self.parser, self.settings, self.model_max_length)

    def get_vocab(self) -> dict[str, int]:
        return dict(self.backend_tokenizer.get_vocab())


def damaged_file(folder: Path, checksums: dict[str, str]) -> Path | None:
    files = ((folder / name, sha256) for name, sha256 in checksums.items())
    return next((file for file, sha256 in files if not file.is_file() or file_sha256(file) != sha256), None)


def check_export(folder: Path) -> None:
    if file := damaged_file(folder, read_record_file(folder / EXPORT_FILE).get(CHECKSUMS, {})):
        raise ValueError(f"{file} is missing or damaged. Copy it again, or export again.")


def open_folder(folder: Path, dependency_labels: Sequence[str] | None) -> ReviewReader:
    """With `dependency_labels`, those of its parse head, it finds words by rule and trees from its own states."""
    values = _ABSENT | read_json(folder / "config.json")
    names = [values["id2label"][str(index)] for index in range(len(values["id2label"]))]
    model = OnnxModel(folder, SimpleNamespace(**values, label_names=names, dependency_labels=dependency_labels))
    licence = (folder / "parser_licence.txt").read_text(encoding="utf-8")
    if not dependency_labels:
        return ReviewReader(model, _Tokenizer(folder, open_parser((folder / "parser.msgpack").read_bytes(), licence)))
    parser = _LearnedParser(bytes(folder), licence)  # the folder stands for it in caches of features
    parser.reader = ReviewReader(model, _Tokenizer(folder, parser))
    return parser.reader
