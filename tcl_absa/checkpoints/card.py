"""The model card, from a run record and the checkpoint's own outputs."""

import json
import re
from typing import Any

import torch
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from modeling_tcl import TCLConfig, TCLModel, TCLTokenizer
from modeling_tcl.provenance import LICENCE, terms_notice

from ..rendering import markdown_text, render
from .ready import READY_MODELS
from .records import data_history
from .score_titles import SCORE_TITLES, format_score

_TAGS = ("aspect-based-sentiment-analysis", "tcl-absa")
_NOT_IN_ID = re.compile(r"[^\w.-]+", re.ASCII)
_PATH_LINE = re.compile(r"^(?:import tcl_absa\r?\n\r?\n)?path = .*?(?=\r?$)", re.MULTILINE)
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")

# Their parses are given, as spaCy's `en_core_web_sm` makes them, for a training host that has no spaCy.
_WIDGET_TEXT = "The price is fair but the service is poor."
_WIDGET_PARSE = {
    "offsets": [match.span() for match in re.finditer(r"\w+|\.", _WIDGET_TEXT)],
    "tags": ["DET", "NOUN", "AUX", "ADJ", "CCONJ", "DET", "NOUN", "AUX", "ADJ", "PUNCT"],
    "heads": [1, 2, 2, 2, 2, 6, 7, 2, 7, 7],
    "labels": ["det", "nsubj", "ROOT", "acomp", "cc", "det", "nsubj", "conj", "acomp", "punct"],
}


@torch.no_grad()
def _widget(model: TCLModel, tokenizer: TCLTokenizer) -> list[dict[str, Any]]:
    model.eval()
    examples = []
    for aspect in ("price", "service"):
        try:
            inputs = tokenizer(_WIDGET_TEXT, aspect, truncation=True, return_tensors="pt")
        except ImportError:
            parse: Any = _WIDGET_PARSE
            inputs = tokenizer(_WIDGET_TEXT, aspect, parses=parse, truncation=True, return_tensors="pt")
        scores = model(**inputs.to(model.device)).logits[0].float().softmax(dim=-1).tolist()
        ranked = sorted(zip(model.config.label_names, scores, strict=True), key=lambda pair: -pair[1])
        output = [{"label": label, "score": round(score, 4)} for label, score in ranked]
        marked = _WIDGET_TEXT.replace(aspect, f"[[{aspect}]]")
        examples.append({"text": marked, "example_title": aspect, "output": output})
    return examples


def _dev_is_model_labelled(record: dict[str, Any]) -> bool:
    """A teacher's labels serve as dev only when there are no others."""
    return all("labelled_by" in source for source in record["data"]["sources"] if "train" in source["files"])


def _results(record: dict[str, Any]) -> list[EvalResult]:
    sources = {source["name"]: source for source in record["data"]["sources"]}
    scored = [(name, "test", scores) for name, scores in record["metrics"]["test"].items()]
    if not scored and not _dev_is_model_labelled(record):
        scored = [("+".join(sources), "validation", record["metrics"]["dev"])]
    return [
        EvalResult(
            task_type="text-classification",
            task_name="Aspect-level sentiment classification",
            dataset_type=sources.get(name, {}).get("hub_id") or _NOT_IN_ID.sub("-", name).strip("-.") or "own-data",
            dataset_name=sources.get(name, {}).get("title", name),
            dataset_split=split,
            metric_type=metric,
            metric_name=title,
            metric_value=round(scores[metric], 4),
        )
        for name, split, scores in scored
        for metric, title in SCORE_TITLES.items()
        if metric in scores
    ]


def _credit(source: dict[str, Any]) -> str:
    title = f"**{markdown_text(source.get('title', source['name']))}**"
    if "credit" in source:
        return f"{title}, labelled by {source['credit']}. Licence: {source['licence']}."
    if "labelled_by" in source:
        terms = source.get("licence", "The texts' credit and licence were not recorded")
        return f"{title}: model-labelled by {markdown_text(source['labelled_by'])}. {terms}."
    if "hub_id" in source:
        return f"{title}: see [its card](https://huggingface.co/datasets/{source['hub_id']}) for credit and licence."
    return f"{title}: the trainer's own data. Its credit and licence were not recorded."


def provenance_of(config: TCLConfig, record: dict[str, Any] | None) -> dict[str, Any]:
    """What the config already says of earlier runs, and what the record adds."""
    sources = (source for data in data_history(record) for source in data["sources"] if "train" in source["files"])
    terms = dict.fromkeys([*map(_credit, sources), *config.provenance.get("terms", ())])
    names = [
        record and record["fine_tuned_from"] and record["fine_tuned_from"]["name"],
        config.provenance.get("base_model"),
        record and record["recipe"]["encoder"],
        config.encoder_config and config.encoder_config.name_or_path,
    ]
    on_hub = (name for name in names if name and _HUB_ID.fullmatch(name))
    return {"base_model": next(on_hub, None), "terms": list(terms)}


def make_card(name: str, model: TCLModel, tokenizer: TCLTokenizer, record: dict[str, Any] | None) -> ModelCard:
    """Without a record, as after `Trainer.save_model`, the card says that data and scores are unknown."""
    data = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-classification",
        language=tokenizer.parser.language,
        tags=[*_TAGS],
        base_model=model.config.provenance.get("base_model"),
        **LICENCE,
        datasets=[source["hub_id"] for source in record["data"]["sources"] if "hub_id" in source] or None
        if record
        else None,
        model_name=name,
        eval_results=_results(record) or None if record else None,
        widget=_widget(model, tokenizer),
    )
    return ModelCard(f"---\n{data.to_yaml()}\n---\n\n{_body(name, model, tokenizer, record)}")


def make_export_card(
    name: str, model: TCLModel, tokenizer: TCLTokenizer, about: dict[str, Any], check: str
) -> ModelCard:
    """It claims no scores of its own: those in its text are its source's."""
    tags = [*_TAGS, "onnx"]
    data = ModelCardData(pipeline_tag="text-classification", language=tokenizer.parser.language, tags=tags, **LICENCE)
    body = _body(name, model, tokenizer, about["source_record"], export={**about, "check": check})
    return ModelCard(f"---\n{data.to_yaml()}\n---\n\n{body}")


def _body(
    name: str, model: TCLModel, tokenizer: TCLTokenizer, record: dict[str, Any] | None, export: Any = None
) -> str:
    return render(
        "checkpoints/card.md",
        export=export,
        name=name,
        path=json.dumps(name),
        is_ready=name in READY_MODELS,
        terms=terms_notice(provenance_of(model.config, record)),
        config=model.config,
        tokenizer=tokenizer,
        record=record,
        dev_is_model_labelled=record and _dev_is_model_labelled(record),
        titles=SCORE_TITLES,
        format_score=format_score,
    )


def with_repository(card: str, repository: str) -> str:
    """The card with its usage code pointing at the repository."""
    return _PATH_LINE.sub(f'path = "{repository}"', card)
