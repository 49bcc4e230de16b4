"""`benchmark --speed` of the ready models, with SetFitABSA in the same run. It needs `pip install setfit`.

python results/measure/beside_setfit.py OUTPUT_FOLDER
"""

import sys
from pathlib import Path
from typing import Any

from preprocessing.sources.spacy_models import load_spacy_model
from tcl_absa.checkpoints.ready import READY_MODELS
from tcl_absa.research.speed import measure_speed, write_speed
from tcl_absa.research.stopwatch import Stopwatch
from tcl_absa.research.timed_paths import Workload
from tcl_absa.tables.writers import Column, write_rows
from tcl_absa.training.data_choice import DataChoice

_ENCODER, _TAUGHT_TEXTS = "sentence-transformers/all-MiniLM-L6-v2", 200


class SetFitAbsa:
    """With tcl-small's encoder and the small spaCy model. Only its heads are fitted, which is all that speed needs."""

    modes = ("finding the aspects",)

    def __init__(self, _name: str, workload: Workload, *_: object) -> None:
        from setfit import AbsaModel

        self.texts = workload.texts
        self.model = AbsaModel.from_pretrained(_ENCODER, _ENCODER, spacy_model=str(load_spacy_model().path))
        examples = DataChoice([workload.name]).load("train")[0].splits["train"].examples[:_TAUGHT_TEXTS]
        docs, candidates = self.model.aspect_extractor([example.text for example in examples])
        labels = [
            {span.start: span.label for span in example.labelled}.get(doc[candidate].start_char) or ""
            for example, doc, own in zip(examples, docs, candidates, strict=True)
            for candidate in own
        ]
        finder, judge = self.model.aspect_model, self.model.polarity_model
        vectors = finder.encode(list(finder.prepend_aspects(docs, candidates)))
        finder.model_head.fit(vectors, list(map(bool, labels)))
        judge.model_head.fit(vectors[list(map(bool, labels))], list(filter(None, labels)))

    def forget(self) -> None:
        """It keeps nothing between runs."""

    def watch(self, stopwatch: Stopwatch) -> None:
        stopwatch.time(self.model, "aspect_extractor", "parsing")
        for part in (self.model.aspect_model, self.model.polarity_model):
            stopwatch.time(part.model_body, "forward", "encoder")

    def run(self, mode: str, chosen: slice) -> list[Any]:
        return list(self.model.predict(self.texts[chosen]))

    def write(self, results: list[Any], path: Path) -> None:
        rows = ([each["span"], str(each["polarity"])] for own in results for each in own)
        write_rows(path, [Column("span", {str}), Column("polarity", {str})], rows)

    def scores(self, mode: str, results: list[Any]) -> dict[str, float]:
        return {}


if __name__ == "__main__":
    options: dict[str, Any] = {"against": "FacebookAI/roberta-base", "repeats": 3, "precision": "auto", "token": None}
    workload = Workload.from_dataset(DataChoice(["rest14"]))
    record = measure_speed(workload, READY_MODELS, **options, others=[(SetFitAbsa, "SetFitABSA")])
    write_speed(record, Path(sys.argv[1]))
