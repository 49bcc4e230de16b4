"""One training run, from the user's choices to a finished checkpoint."""

import shutil
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from accelerate.utils import set_seed

from preprocessing.atomic import check_output_folder, unused_name
from preprocessing.feature_files import Features
from preprocessing.labels import normalise_label

from ..checkpoints.loading import UNFINISHED_SUFFIX, Checkpoint
from ..checkpoints.saving import CHECKPOINT_PATTERNS, save_checkpoint
from ..console import console, say
from ..evaluation.metrics import fit_temperature
from ..evaluation.scoring import brief_scores, describe, logits_and_references, score
from .adapters import ADAPTER_SUFFIX, merge_adapter
from .devices import make_accelerator, subnormals_as_zero
from .joining import joined_dev_rows
from .loop import DivergedError, Loop
from .models import build_model
from .preparation import DataChoice, prepare_features
from .random_relations import with_random_relations
from .recipes import Recipe
from .record import make_record
from .state import STATE_FILE


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    data: DataChoice | Features
    output: Path
    seed: int = 0
    start: Checkpoint | None = None
    resume: bool = False
    overwrite: bool = False
    log_with: list[str] = field(default_factory=list)
    watches_tests: bool = False
    saves_checkpoint: bool = True

    def beside_output(self, suffix: str) -> Path:
        return Path(f"{self.output.resolve()}{suffix}")

    def check_output(self) -> None:
        check_output_folder(self.output, overwrite=self.overwrite, own=(*CHECKPOINT_PATTERNS, "__pycache__"))


@subnormals_as_zero()
def train(run: Run) -> dict[str, Any] | None:
    """Train and save. Returns the run record on the main process, and None on the others."""
    began = time.monotonic()
    unfinished = run.beside_output(UNFINISHED_SUFFIX)
    accelerator = make_accelerator(run.recipe.precision, run.log_with, run.beside_output("-logs"))
    console.quiet = not accelerator.is_main_process
    can_resume = (unfinished / STATE_FILE).is_file()
    run.check_output()
    if can_resume and not (run.resume or run.overwrite):
        raise FileExistsError(
            f"{unfinished} holds an unfinished run. Pass --resume to go on or --overwrite to restart."
        )

    with accelerator.main_process_first():  # the others then find the downloads and the features cached
        features = run.data if isinstance(run.data, Features) else prepare_features(run.data, run.recipe, run.start)
        if run.recipe.random_relations:
            features = with_random_relations(features, run.seed)
        set_seed(run.seed)
        model = build_model(run.recipe, features, run.start)
    loop = Loop(accelerator, model, features, run.recipe, run.seed, unfinished)
    loop.watches_tests = run.watches_tests
    loop.identity |= {"from": run.start and run.start.name, "best_of_test": run.watches_tests}
    metrics: dict[str, Any] = {}
    if run.start is not None and not _knows_labels(run.start, features.labels):
        say("The checkpoint does not know all of these labels, so it has no dev score before training.")
    elif run.start is not None:
        model.config.calibration_temperature = run.start.model.config.calibration_temperature
        metrics["dev_before"] = score(features.dev, loop.evaluate(features.dev), features.labels)
        model.config.calibration_temperature = 1.0
    if run.resume and can_resume:
        loop.resume()
        began -= loop.progress.seconds
    elif run.resume:
        say("There is no saved state to resume from, so the run starts from the beginning.")
    say(
        f"Training {run.recipe.name} on {features.data['train_aspects']:,} aspects for {len(loop.plan)} epochs "
        f"({len(loop.steps):,} steps) on {accelerator.num_processes} x {accelerator.device.type}."
    )
    flat = {name: str(value) if isinstance(value, dict) else value for name, value in run.recipe.to_dict().items()}
    accelerator.init_trackers("tcl-absa", config={**flat, "seed": run.seed})

    try:
        loop.run()
    except DivergedError as error:
        kept = "No epoch had finished, so there is no checkpoint."
        if loop.best:
            rescued = unused_name(run.beside_output("-last-good"))
            _finish(run, loop, metrics, began, rescued)
            kept = f"The last good checkpoint, of epoch {loop.progress.best_epoch}, is in {rescued}."
        raise DivergedError(f"{error} {kept} Try a lower learning_rate, or precision=fp32.") from error
    else:
        try:
            run.check_output()
        except FileExistsError:  # files were put there during the run
            run = replace(run, output=unused_name(run.output))
        record = _finish(run, loop, metrics, began, run.output)
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()
    accelerator.wait_for_everyone()
    if "dev_before" in metrics:
        say(f"Dev before: {describe(metrics['dev_before'], intervals=True)}")
    say(f"Dev after epoch {record['best_epoch']}, the best: {describe(metrics['dev'], intervals=True)}")
    if metrics["dev"]["accuracy"] < metrics.get("dev_before", {}).get("accuracy", 0):
        say("Warning: dev accuracy fell. Check the labels, add rows, or lower learning_rate with --set.")
    say(*(f"Test, {name} ({scores['n']:,} aspects): {describe(scores)}" for name, scores in metrics["test"].items()))
    if run.saves_checkpoint:
        say(f"Saved the checkpoint to {run.output}.")
    accelerator.state.destroy_process_group()
    return record if accelerator.is_main_process else None


def _knows_labels(start: Checkpoint, labels: list[str]) -> bool:
    return set(map(normalise_label, labels)) <= set(map(normalise_label, start.model.config.label_names))


def _finish(run: Run, loop: Loop, metrics: dict[str, Any], began: float, output: Path) -> dict[str, Any]:
    """Go back to the best epoch, calibrate it on dev, score the test sets once, and save."""
    model, features = loop.model, loop.features
    model.load_state_dict(loop.best, strict=False)
    if run.recipe.adapter_rank:
        is_kept = run.start is None and run.saves_checkpoint and loop.accelerator.is_main_process
        merge_adapter(model, Path(f"{output.resolve()}{ADAPTER_SUFFIX}") if is_kept else None)
    results = loop.evaluate(features.dev)
    model.config.calibration_temperature = temperature = fit_temperature(*logits_and_references(features.dev, results))
    results = [replace(result, logits=result.logits / temperature) for result in results]
    metrics["dev"] = score(features.dev, results, features.labels)
    names = dict.fromkeys(row["source"] for row in features.dev if row["labels"])
    if len(names) > 1:
        parts = {name: [at for at, row in enumerate(features.dev) if row["source"] == name] for name in names}
        metrics["dev_sets"] = {
            name: score([features.dev[at] for at in part], [results[at] for at in part], features.labels)
            for name, part in parts.items()
        }
    if not model.config.finds_opinions and (joined := joined_dev_rows(features)):
        metrics["dev"]["joined_accuracy"] = brief_scores(joined, loop.evaluate(joined))["accuracy"]
    metrics["test"] = {name: score(rows, loop.evaluate(rows), features.labels) for name, rows in features.tests.items()}
    record = make_record(loop, run.start, metrics, time.monotonic() - began)
    if loop.accelerator.is_main_process:
        if run.saves_checkpoint:
            plain = loop.accelerator.unwrap_model(loop.wrapped, keep_fp32_wrapper=False)
            save_checkpoint(output, plain.cpu(), features.tokenizer, record)
        shutil.rmtree(loop.folder, ignore_errors=True)
    return record
