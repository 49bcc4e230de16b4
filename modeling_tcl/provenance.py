"""Where a model comes from, in whatever card it gets. `config.provenance` holds its `base_model` and data `terms`."""

import sys
from functools import wraps
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

from .atomic import write_text

CARD_FILE = "README.md"
# No one licence covers the encoder and the data.
LICENCE: dict[str, Any] = {"license": "other", "license_name": "terms-of-its-encoder-and-data"}
TERMS_HEADING = "## Data and terms"
_NEW_CARD = """---
library_name: transformers
pipeline_tag: text-classification
tags: [aspect-based-sentiment-analysis, tcl-absa]
---

A TCL model for aspect-level sentiment. It was not saved by `tcl-absa train`, so its last data and its scores were not
recorded. With `path` as its folder or Hub id:

```python
from transformers import pipeline

path = "."
print(pipeline("aspect-sentiment", model=path, trust_remote_code=True)("The [[price]] is fair."))
```
"""


def terms_notice(provenance: dict[str, Any]) -> str:
    listed = "".join(f"- {line}\n" for line in provenance.get("terms", ()))
    return (
        f"{TERMS_HEADING}\n\nThe code is under the MIT licence. The weights derive from the base model and from the "
        f"training data, whose terms apply{', and which includes:' if listed else '.'}\n\n{listed}"
    )


def amend_card(folder: Path, config: Any) -> None:
    """Add to the folder's card what it lacks, and change nothing else."""
    path, provenance = folder / CARD_FILE, getattr(config, "provenance", {})
    card = ModelCard(path.read_text(encoding="utf-8") if path.is_file() else _NEW_CARD, ignore_metadata_errors=True)
    if not card.data.get("license"):
        for name, value in LICENCE.items():
            card.data[name] = value
    if not card.data.get("base_model") or Path(str(card.data["base_model"])).is_dir():
        card.data["base_model"] = provenance.get("base_model")
    if TERMS_HEADING not in card.text:
        card.text = f"{card.text.rstrip()}\n\n{terms_notice(provenance)}"
    write_text(path, card.content)


def amend_trainers_cards() -> None:
    """`Trainer.push_to_hub` saves the model and then writes over its card, and offers no hook. So this wraps that step.

    The cards of other kinds of model are left as they are.
    """
    trainer = getattr(sys.modules.get("transformers.trainer"), "Trainer", None)
    if trainer is None or hasattr(create := trainer.create_model_card, "amends_tcl"):
        return

    @wraps(create)
    def create_and_amend(self: Any, *args: Any, **kwargs: Any) -> None:
        create(self, *args, **kwargs)
        config = getattr(self.model, "config", None)
        if getattr(config, "model_type", "") == "tcl" and self.is_world_process_zero():
            amend_card(Path(self.args.output_dir), config)

    vars(create_and_amend)["amends_tcl"] = True
    trainer.create_model_card = create_and_amend
