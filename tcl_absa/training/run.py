"""One training run, from the user's choices to a finished checkpoint."""

import shutil
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from modeling_tcl import TCLModel
from modeling_tcl.atomic import atomic_folder
from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import ReviewReader
from preprocessing.feature_files import Features

from ..checkpoints.loading import Checkpoint
from ..checkpoints.records import UNFINISHED_SUFFIX, write_record
from ..checkpoints.saving import CHECKPOINT_PATTERNS, save_checkpoint
from ..console import console, say
from ..evaluation.metrics import fit_temperature
from ..evaluation.raw_text import raw_text_scores, read_raw
from ..evaluation.scoring import brief_scores, describe, logits_and_references, score
from ..outputs import check_output_folder, sole_writer, unused_name
from .adapters import ADAPTER_SUFFIX, merge_adapter
from .data_choice import DataChoice
from .devices import make_accelerator, subnormals_as_zero
from .joining import joined_dev_rows
from .loop import DivergedError, Loop
from .models import build_model
from .preparation import prepare_features
from .random_relations import with_random_relations
from .recipes import Recipe
from .record import make_record
from .state import STATE_FILE

_NEW_LABELS_FACTOR = 5  # a new classifier has further to go in the same few steps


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
    model_class: type = TCLModel  # or a rival of the paper's, which leaves its record and no weights

    def beside_output(self, suffix: str) -> Path:
        return Path(f"{self.output.resolve()}{suffix}")

    def check_output(self) -> None:
        check_output_folder(self.output, overwrite=self.overwrite, own=(*CHECKPOINT_PATTERNS, "__pycache__"))


def train(run: Run) -> dict[str, Any] | None:
    """Train and save. Returns the run record on the main process, and None on the others."""
    accelerator = make_accelerator(run.recipe, run.start, run.log_with, run.beside_output("-logs"))
    with sole_writer(run.output if accelerator.is_main_process else None), subnormals_as_zero():
        return _train(run, accelerator)


def _train(run: Run, accelerator: Accelerator) -> dict[str, Any] | None:
    began = time.monotonic()
    unfinished = run.beside_output(UNFINISHED_SUFFIX)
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
        if run.start is not None and run.recipe.rehearsal and not _knows_labels(run.start, features.labels):
            run = replace(
                run, recipe=replace(run.recipe, head_learning_rate=_NEW_LABELS_FACTOR * run.recipe.head_learning_rate)
            )
        set_seed(run.seed)
        model = build_model(run.recipe, features, run.start, run.model_class)
        if run.recipe.rival:
            features = model.adopt(features)
    loop = Loop(accelerator, model, features, run.recipe, run.seed, unfinished)
    loop.watches_tests = run.watches_tests
    loop.identity |= {"from": run.start and run.start.name, "best_of_test": run.watches_tests}
    metrics: dict[str, Any] = {}
    if run.start is not None and not _knows_labels(run.start, features.labels):
        say("The checkpoint does not know all of these labels, so it has no dev score before training.")
    elif run.start is not None:
        model.config.calibration_temperature = run.start.model.config.calibration_temperature
        metrics["dev_before"] = score(features.dev, loop.evaluate(features.dev), features.labels) | _raw_scores(loop)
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
        if run.recipe.rival:
            kept = "A rival has no checkpoint to keep."
        elif loop.best:
            rescued = unused_name(run.beside_output("-last-good"))
            _finish(run, loop, metrics, began, rescued)
            kept = f"The last good checkpoint, of epoch {loop.progress.best_epoch}, is in {rescued}."
        raise DivergedError(f"{error} {kept} Try a lower learning_rate, or precision=fp32.") from error
    except KeyboardInterrupt:
        if run.start is not None and loop.progress.step and accelerator.num_processes == 1:
            loop.keep_something()
            loop.features = replace(features, tests={})
            _finish(run, loop, metrics, began, stopped := unused_name(run.beside_output("-stopped")), resumable=True)
            _say_scores(loop, metrics)
            say(f"The model as far as it got is in {stopped}.")
        raise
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
    _say_scores(loop, metrics)
    if run.saves_checkpoint:
        saved = "run record (a rival has no checkpoint)" if run.recipe.rival else "checkpoint"
        say(f"Saved the {saved} to {run.output}.")
    accelerator.state.destroy_process_group()
    return record if accelerator.is_main_process else None


def _raw_scores(loop: Loop) -> dict[str, float]:
    reader, examples = ReviewReader(loop.model, loop.features.tokenizer), loop.features.dev_examples
    return {} if loop.is_xla else raw_text_scores(read_raw(reader, examples), opinions=reader.finds_opinions)


def _say_scores(loop: Loop, metrics: dict[str, Any]) -> None:
    is_training_data = "dev_is_train" in loop.features.data
    where = "On the training rows" if is_training_data else "Dev"
    if is_training_data:
        say("The file is too small to hold rows out. These scores show what it learnt, not how it does on new text.")
    if "dev_before" in metrics:
        say(f"{where} before: {describe(metrics['dev_before'], intervals=True)}")
    which = "the best" if loop.chooses_epoch else "the last"
    say(f"{where} after epoch {loop.progress.best_epoch}, {which}: {describe(metrics['dev'], intervals=True)}")
    if "has_own_labels" in loop.features.data:
        say(
            "Rows that you left unchanged count as right, so with few corrections the scores start high and fall a "
            "little. If they fell far, check the corrections, or lower learning_rate with --set."
        )
    elif metrics["dev"]["accuracy"] < metrics.get("dev_before", {}).get("accuracy", 0):
        say("Warning: dev accuracy fell. Check the labels, add rows, or lower learning_rate with --set.")
    say(*(f"Test, {name} ({scores['n']:,} aspects): {describe(scores)}" for name, scores in metrics["test"].items()))


def _knows_labels(start: Checkpoint, labels: list[str]) -> bool:
    return set(map(normalise_label, labels)) <= set(map(normalise_label, start.model.config.label_names))


def _finish(
    run: Run, loop: Loop, metrics: dict[str, Any], began: float, output: Path, *, resumable: bool = False
) -> dict[str, Any]:
    """Go back to the best epoch, calibrate it on dev, score the test sets once, and save."""
    model, features = loop.model, loop.features
    model.load_state_dict(loop.best, strict=False)
    if run.recipe.adapter_rank:
        is_kept = run.start is None and run.saves_checkpoint and loop.accelerator.is_main_process
        merge_adapter(model, Path(f"{output.resolve()}{ADAPTER_SUFFIX}") if is_kept else None)
    results = loop.evaluate(features.dev)
    temperature = fit_temperature(*logits_and_references(features.dev, results))
    if run.start is not None and not loop.chooses_epoch:  # nor is such a dev set enough to calibrate on
        temperature = run.start.model.config.calibration_temperature
    model.config.calibration_temperature = temperature
    results = [replace(result, logits=result.logits / temperature) for result in results]
    metrics["dev"] = score(features.dev, results, features.labels) | (_raw_scores(loop) if run.start else {})
    names = dict.fromkeys(row["source"] for row in features.dev if row["labels"])
    if len(names) > 1:
        parts = {name: [at for at, row in enumerate(features.dev) if row["source"] == name] for name in names}
        metrics["dev_sets"] = {
            name: score([features.dev[at] for at in part], [results[at] for at in part], features.labels)
            for name, part in parts.items()
        }
    if not (model.config.finds_opinions or run.recipe.rival) and (joined := joined_dev_rows(features)):
        metrics["dev"]["joined_accuracy"] = brief_scores(joined, loop.evaluate(joined))["accuracy"]
    metrics["test"] = {name: score(rows, loop.evaluate(rows), features.labels) for name, rows in features.tests.items()}
    record = make_record(loop, run.start, metrics, time.monotonic() - began)
    if loop.accelerator.is_main_process:
        if run.saves_checkpoint and run.recipe.rival:
            with atomic_folder(output) as folder:
                write_record(folder, record)
        elif run.saves_checkpoint:
            plain = loop.accelerator.unwrap_model(loop.wrapped, keep_fp32_wrapper=False)
            save_checkpoint(output, plain.cpu(), features.tokenizer, record)
        if not resumable:
            shutil.rmtree(loop.folder, ignore_errors=True)
    return record
