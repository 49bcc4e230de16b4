"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_CHECKPOINTS = "tcl-small, tcl-base, tcl-multilingual, a folder, or a Hub id."
CheckpointName = Annotated[str, Argument(metavar="CHECKPOINT", help=_CHECKPOINTS)]
DefaultCheckpoint = Annotated[
    str | None, Argument(metavar="[CHECKPOINT]", help=f"{_CHECKPOINTS} By default TCL_ABSA_MODEL, or by language.")
]
Precision = Annotated[str, Option(help="auto, the fastest here; fp32, the most exact; bf16; or int8, on a CPU.")]
Token = Annotated[str | None, Option(help="Hub token. By default HF_TOKEN, or the one that `hf auth login` stored.")]
Revision = Annotated[str | None, Option(help="Branch, tag or commit of a checkpoint on the Hub.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]
Resume = Annotated[bool, Option("--resume", help="Go on with the same command's unfinished run.")]
Public = Annotated[bool, Option("--public", help="Create a public repository, not a private one.")]

Datasets = Annotated[
    str | None,
    Option(metavar="NAME", help="A name such as rest14, lap14 or dmaste-home, a folder, or owner/name on the Hub."),
]
DataDir = Annotated[Path | None, Option(help="Folder with the benchmarks. By default TCL_ABSA_DATA, else a download.")]
TextColumn = Annotated[str | None, Option(help="The column with the text, if its name is unusual.")]
AspectColumn = Annotated[str | None, Option(help="The column with the aspect, if its name is unusual.")]
LabelColumn = Annotated[str | None, Option(help="The column with the label, if its name is unusual.")]
StartColumn = Annotated[str | None, Option(help="The column with the aspect's first offset, if its name is unusual.")]
EndColumn = Annotated[str | None, Option(help="The column with the aspect's end offset, if its name is unusual.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="A text file's encoding, such as cp1250, if it is misread.")]
KeepConflict = Annotated[bool, Option("--keep-conflict", help="Keep `conflict` as a class.")]
SkipMissing = Annotated[bool, Option("--skip-missing", help="Skip labelled aspects that are not in their texts.")]
PartlyLabelled = Annotated[
    bool, Option("--partly-labelled", help="Not every aspect is marked: don't take the other words for non-aspects.")
]


def split_names(text: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in (text or "").split(",") if name.strip()))


def require_one(options: dict[str, Any]) -> None:
    if sum(value is not None for value in options.values()) != 1:
        *others, last = options
        raise ValueError(f"Give exactly one of {', '.join(others)} and {last}.")


def refuse(reason: str, options: dict[str, Any]) -> None:
    """An option that would do nothing is an error, not a silent no-op."""
    if given := [name for name, value in options.items() if value not in (None, False, [])]:
        raise ValueError(f"{', '.join(given)} can't be used {reason}.")
