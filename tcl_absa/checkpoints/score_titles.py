"""How the scores in a run record are named and written, in cards and in messages."""

SCORE_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "ars": "ARS",
    "extraction_f1": "extraction F1",
    "end_to_end_f1": "end-to-end F1",
    "opinion_f1": "opinion F1",
    "triplet_f1": "triplet F1",
    "ece": "calibration error",
}


def format_score(name: str, value: float) -> str:
    return f"{value:.3f}" if name == "ece" else f"{100 * value:.1f}"
