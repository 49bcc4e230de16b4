"""Rendering the Jinja templates of the report, the served page and the model card. In HTML, every value is escaped."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from modeling_tcl.labels import normalise_label

from .notices import counted

_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")
_SENTIMENT_COLOURS = {"negative": "#c8402f", "neutral": "#757d89", "positive": "#1c7f6e", "request": "#a8630a"}
_OTHER_COLOURS = ("#3b62b0", "#7b4bab", "#0d7a9e", "#a83f7c", "#5c7418")


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    return {
        label: _SENTIMENT_COLOURS.get(normalise_label(label), _OTHER_COLOURS[index % len(_OTHER_COLOURS)])
        for index, label in enumerate(labels)
    }


def markdown_text(value: Any) -> str:
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(str(value).split()))


def share(part: float) -> str:
    return f"{part:.1%}" if 0 < part < 0.0095 else f"{part:.0%}"


_environment = Environment(
    loader=PackageLoader("tcl_absa", "."),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.globals["label_colours"] = label_colours
_environment.filters["count"] = "{:,}".format
_environment.filters["counted"] = counted
_environment.filters["percent"] = "{:.0%}".format
_environment.filters["share"] = share
_environment.filters["text"] = markdown_text


def render(template: str, **values: Any) -> str:
    return _CONTROL_CODE.sub("\ufffd", _environment.get_template(template).render(**values))
