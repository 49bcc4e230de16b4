"""The paper's figures, drawn from checkpoints."""

from pathlib import Path
from typing import Any

from modeling_tcl.atomic import atomic_file

from ...outputs import check_output_file

FORMATS = (".png", ".svg")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
_SENTIMENT_COLOURS = {"negative": "#d55e00", "neutral": "#999999", "positive": "#0072b2"}


def label_colour(label: str, labels: list[str]) -> str:
    if set(labels) <= _SENTIMENT_COLOURS.keys():
        return _SENTIMENT_COLOURS[label]
    return COLOURS[labels.index(label) % len(COLOURS)]


def check_figure_path(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"Can't write {path}: a figure's name must end in {' or '.join(FORMATS)}.")
    check_output_file(path, overwrite=overwrite)
    try:
        import matplotlib
    except ImportError as error:
        raise ImportError('Figures need matplotlib. Run: pip install "tcl-absa[plots]"') from error
    # Users' text stays text: a pair of dollar signs is no formula.
    matplotlib.rcParams.update({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "tcl-absa"})


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def save_figure(figure: Any, path: Path) -> None:
    kind = path.suffix.lower()[1:]
    with atomic_file(path) as temporary:
        figure.savefig(temporary, format=kind, dpi=110, metadata={"Date": None} if kind == "svg" else None)
