"""The paper's tables and the studies of its method, from the run records."""

import statistics
import tomllib

from results.formatting import RESULTS, measured, table
from tcl_absa.research.grid import RECORDS
from tcl_absa.research.results import BEST_OF_TEST, Figure, Results
from tcl_absa.research.variants import FULL

_SETS = {"rest14": "Rest14", "lap14": "Lap14", "twitter": "Twitter"}
_SYSTEMS = {
    "ASGCN": "asgcn", "CDT": "cdt", "RGAT": "rgat", "BiGCN": "bigcn", "DualGCN": "dualgcn", "TCL": "paper-glove",
    "BERT-SPC": "bert-spc", "RGAT+BERT": "rgat-bert", "T-GCN": "t-gcn", "DualGCN+BERT": "dualgcn-bert",
    "BERT4GCN": "bert4gcn", "DR-BERT": "dr-bert", "TCL+BERT": "paper-bert",
}  # fmt: skip
_THEIR_PARSES = "laptops_corenlp_train.json"
# A title, a recipe, a variant and, if it is not Lap14, the data.
_STUDY = [
    ("**`fair-glove`**", "fair-glove", FULL),
    ("No contrastive losses", "fair-glove", "no-contrastive"),
    ("**`short-glove`**", "short-glove", FULL),
    ("No contrastive losses", "short-glove", "no-contrastive"),
    ("Random relations", "short-glove", "random-relations"),
    ("Eq 1 with the relations as keys, as the authors have it", "short-glove", "relations-as-keys"),
    ("As keys, and random", "short-glove", "relation_role=key,random_relations=true"),
    ("The authors' parses, and their 632 test aspects", "short-glove", FULL, _THEIR_PARSES),
    ("spaCy's vectors, which cover rare words", "short-glove", "vectors=spacy:en_core_web_lg"),
    ("**A tenth of the data**", "tenth-glove", FULL),
    ("No contrastive losses", "tenth-glove", "no-contrastive"),
]


class PaperFigures:
    """Unless `on` names another set, a run is scored on the first one that it trained on."""

    def __init__(self) -> None:
        self._results = Results(sorted((RESULTS / RECORDS).glob("*/*/*.json")))
        self._published = tomllib.loads((RESULTS / "published.toml").read_text(encoding="utf-8"))

    def _figure(self, recipe: str, data: str, variant: str = FULL, on: str = "", metric: str = "accuracy") -> Figure:
        return self._results.figure(recipe, data, variant, on or data.partition("+")[0], metric)

    def mean(self, *cell: str, **choice: str) -> str:
        return self._figure(*cell, **choice).as_mean()

    def pair(self, *cell: str, **choice: str) -> str:
        """Accuracy / macro-F1 (seeds)."""
        if not (accuracy := self._figure(*cell, **choice)):
            return accuracy.as_mean()
        return f"{accuracy.as_mean()} / {self.mean(*cell, **choice, metric='macro_f1')} ({len(accuracy)})"

    def gap(self, recipe: str, data: str, variant: str, **choice: str) -> str:
        full = self._figure(recipe, data, FULL, **choice)
        return self._figure(recipe, data, variant, **choice).minus(full).as_difference()

    def table_2(self) -> str:
        rows = []
        for name, published in (self._published["glove"] | self._published["bert"]).items():
            recipe = _SYSTEMS[name]
            runs = [run for data in _SETS for run in self._results.runs(recipe, data, FULL)]
            lengths = {f"{len(run['history'])}{'†' * bool(run['recipe']['frozen_layers'])}" for run in runs}
            row = [f"**{name}**" if name.startswith("TCL") else name, ", ".join(sorted(lengths))]
            for data, (accuracy, f1) in zip(_SETS, published, strict=True):
                best = self._figure(recipe, data, metric=BEST_OF_TEST)
                row += [self.pair(recipe, data), f"{best.mean:.1f}" if best else "", f"{accuracy:.2f} / {f1:.2f}"]
            rows.append(row)
        titles = (title for name in _SETS.values() for title in (f"**{name}**", "Best-of-test", "Published"))
        return table(["", "Epochs", *titles], rows)

    def table_3(self) -> str:
        full = self._published["glove"]["TCL"][1][0]
        rows = (
            [f"`{name}`", f"{sets[1][0] - full:+.1f}", self.gap("paper-glove", "lap14", name),
             self._late("paper-glove", name).minus(self._late("paper-glove", FULL)).as_difference()]
            for name, sets in self._published["ablations"].items()
        )  # fmt: skip
        return table(["Variant", "Published", "The epoch chosen on dev", "The median of epochs 21 to 40"], rows)

    def authors_protocol(self) -> str:
        names, rows = {recipe: name for name, recipe in _SYSTEMS.items()}, []
        for file in ("lap14", "lap14-bigcn", "rest14", "twitter"):
            measurement = measured(f"measurements/authors-protocol-{file}")
            for run in measurement["runs"]:
                again = (100 * max(run["by_epoch"]), 100 * run["best_of_every_five_steps"])
                rows.append([f"{names[run['recipe']]}, {_SETS[measurement['data']]}", *(f"{own:.1f}" for own in again)])
        return table(["", "Best epoch", "Best of every five steps"], rows)

    def remaining_gaps(self) -> str:
        longer = [("bert-spc", "epochs=3"), ("dr-bert", "frozen_layers=0,learning_rate=4e-5,epochs=3")]
        spc, dr_bert = (self.mean(recipe, "lap14", variant, metric=BEST_OF_TEST) for recipe, variant in longer)
        ours, like_theirs = self._late("paper-glove", FULL), self._late("like-release", FULL, _THEIR_PARSES)
        return (
            f"A third epoch leaves BERT-SPC's best-of-test at {spc}, and DR-BERT's, with all layers learning, at "
            f"{dr_bert}. The median of `paper-glove`'s second half is {ours.as_mean()}. With the authors' parses, Eq 1 "
            f"and Eq 20, spaCy's vectors and 98% of the sentences, it is {like_theirs.as_mean()} (one seed)."
        )

    def _late(self, recipe: str, variant: str, data: str = "lap14") -> Figure:
        """The median test accuracy over a run's second half."""
        histories = {run["seed"]: run["history"] for run in self._results.runs(recipe, data, variant)}
        return Figure(
            {
                seed: 100 * statistics.median(epoch["test"][data]["accuracy"] for epoch in own[len(own) // 2 :])
                for seed, own in histories.items()
            }
        )

    def method_study(self) -> str:
        rows = []
        for title, recipe, variant, *other in _STUDY:
            data, full = other[0] if other else "lap14", self._figure(recipe, "lap14")
            gap = self._figure(recipe, data, variant).minus(full).as_difference() * ((data, variant) != ("lap14", FULL))
            rows.append([title, self.pair(recipe, data, variant), gap])
        return table(["", "Accuracy / macro-F1", "Accuracy against the bold row"], rows)
