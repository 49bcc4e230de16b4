"""The training loop. A step depends only on the seed and its number, so a resumed run repeats an unbroken one."""

import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from modeling_tcl import TCLModel
from modeling_tcl.batching import Row
from modeling_tcl.inference import RowResult, Runner
from modeling_tcl.tagging import OUTSIDE
from modeling_tcl.torch_backend import to_device
from preprocessing.feature_files import Features

from ..console import progress_bar, say
from ..evaluation.scoring import brief_scores, describe
from ..processes import tell_parent
from .batches import Sharder, plan_epochs, round_up_shape
from .devices import end_xla_step, make_optimizer, rate_schedule, seed_step, set_rates
from .recipes import Recipe
from .sampling import TrainingRows
from .state import Progress, Weights, cpu_weights, load_state, save_state

# Reading a loss makes the host wait for the device, so losses are read in bunches.
_READ_EVERY = 10


class DivergedError(ArithmeticError):
    """A loss or a weight is NaN or infinite."""


class Loop:
    """Trains `model` and remembers its weights from the best dev epoch, in `best`."""

    def __init__(
        self, accelerator: Accelerator, model: TCLModel, features: Features, recipe: Recipe, seed: int, folder: Path
    ) -> None:
        self.accelerator, self.model, self.features = accelerator, model, features
        self.recipe, self.seed, self.folder = recipe, seed, folder
        self.is_xla = accelerator.device.type == "xla"
        self.pad_token_id = features.tokenizer.pad_token_id
        model.static_shapes = recipe.static_shapes or self.is_xla
        model.keeps_untaught_heads = False  # `fills_in` does that here, and in a way that a resumed run repeats

        self.trains_head = model.span_head is not None and next(model.span_head.parameters()).requires_grad
        kept = [row for row in features.train if row["labels"] or (self.trains_head and OUTSIDE in row["span_tags"])]
        rows = TrainingRows(kept, recipe, features.tokenizer, features.labels)
        self.plan = plan_epochs(rows, recipe, seed)
        self.steps = [batch for epoch in self.plan for batch in epoch]
        self.sharder = Sharder(
            rows,
            self.steps,
            pad_token_id=self.pad_token_id,
            rank=accelerator.process_index,
            size=accelerator.num_processes,
            static=model.static_shapes,
        )
        self.wrapped = accelerator.prepare(model.train())  # a pretrained encoder comes in eval mode
        optimizer = make_optimizer(model, recipe, accelerator.device)
        self.schedule = rate_schedule(optimizer, recipe, len(self.steps))
        self.optimizer = accelerator.prepare(optimizer)
        self.identity = {**recipe.to_dict(), "seed": seed, "data": features.fingerprint()}
        del self.identity["save_seconds"]
        self.progress = Progress()
        self.watches_tests = False  # for the best-of-test figure; it never chooses an epoch
        self.chooses_epoch = (
            features.data["dev_aspects"] >= recipe.min_dev_aspects and "dev_is_train" not in features.data
        )
        self.best: Weights = {}
        self._unread: list[dict[str, torch.Tensor]] = []
        self._clock = self._last_save = time.monotonic()

    def resume(self) -> None:
        self.progress, self.best = load_state(self.folder, self.identity, self.model, self.optimizer)
        if self.accelerator.scaler is not None and self.progress.scaler:
            self.accelerator.scaler.load_state_dict(self.progress.scaler)
        say(f"Resuming after step {self.progress.step} of {len(self.steps)}.")

    def run(self) -> None:
        epoch_ends = np.cumsum([len(epoch) for epoch in self.plan]).tolist()
        self._clock = self._last_save = time.monotonic()
        with progress_bar() as bar, self._deferred_interrupt() as interrupted, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Training without span tags")  # said once already, with the reason
            task = bar.add_task("Training", total=len(self.steps), completed=self.progress.step)
            while self.progress.step < len(self.steps):
                self.step()
                bar.advance(task)
                tell_parent(self.progress.step, len(self.steps))
                ends_epoch = self.progress.step in epoch_ends
                if ends_epoch or interrupted.is_set() or self.progress.step % _READ_EVERY == 0:
                    self._read_losses()
                    if ends_epoch:
                        self._end_epoch()
                    if interrupted.is_set() or time.monotonic() - self._last_save >= self.recipe.save_seconds:
                        self._save()
                    if interrupted.is_set():
                        say(f"Stopped after step {self.progress.step}. Repeat the command with --resume to go on.")
                        raise KeyboardInterrupt

    def step(self) -> None:
        accelerator, step = self.accelerator, self.progress.step
        entropy = np.random.SeedSequence([self.seed, step, accelerator.process_index])
        seed_step(int(entropy.generate_state(1)[0]), accelerator.device)
        set_rates(self.optimizer, self.schedule(step))
        batch = self.sharder(self.steps[step])
        if not self.trains_head:
            del batch["span_tags"]
        if not self.model.training:
            self.wrapped.train()
        if not self.recipe.encoder_dropout and self.model.encoder.training:
            self.model.encoder.eval()
        self.optimizer.zero_grad()
        losses = self._losses(to_device(batch, accelerator.device))
        accelerator.backward(losses["total"])
        if self.recipe.max_grad_norm:
            accelerator.clip_grad_norm_(self.model.parameters(), self.recipe.max_grad_norm)
        self.optimizer.step()
        self._unread.append({name: value.detach() for name, value in losses.items()})
        if self.is_xla:
            end_xla_step()
        self.progress.step += 1

    def _losses(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        output = self.wrapped(**batch)
        return {**output.losses, "total": output.loss}

    def evaluate(self, rows: Sequence[Row]) -> list[RowResult]:
        """Each row's result, once, on every process."""
        runner = Runner(self.model, self.pad_token_id, round_up_shape if self.model.static_shapes else None)
        size, rank = self.accelerator.num_processes, self.accelerator.process_index
        if size == 1 or self.is_xla:  # XLA can't gather Python objects, so each process reads all rows
            return runner.read(rows)
        shares = gather_object([runner.read(rows[rank::size])])
        return [shares[index % size][index // size] for index in range(len(rows))]

    def _read_losses(self) -> None:
        names = list(self._unread[0])
        table = torch.stack([torch.stack(list(losses.values())) for losses in self._unread])
        table = self.accelerator.reduce(table, "sum").cpu() / self.accelerator.num_processes
        for step, values in enumerate(table.tolist(), self.progress.step - len(table) + 1):
            losses = dict(zip(names, values, strict=True))
            if broken := [name for name, value in losses.items() if not np.isfinite(value)]:
                terms = ", ".join(f"{name} is {losses[name]}" for name in broken[:-1] or broken)
                raise DivergedError(f"At step {step}, the loss {terms}.")
            for name, value in losses.items():
                self.progress.loss_sums[name] = self.progress.loss_sums.get(name, 0.0) + value
            self.accelerator.log({f"loss/{name}": value for name, value in losses.items()}, step=step)
        self._unread.clear()

    def _end_epoch(self) -> None:
        progress, epoch = self.progress, len(self.progress.history) + 1
        results = self.evaluate(self.features.dev)
        if not all(np.isfinite(result.logits).all() for result in results):
            raise DivergedError(f"After step {progress.step}, the logits on the dev set are NaN or infinite.")
        dev = brief_scores(self.features.dev, results)
        losses = {name: total / len(self.plan[epoch - 1]) for name, total in progress.loss_sums.items()}
        progress.history.append({"epoch": epoch, "losses": losses, "dev": dev})
        if self.watches_tests:
            tests = self.features.tests.items()
            progress.history[-1]["test"] = {name: brief_scores(rows, self.evaluate(rows)) for name, rows in tests}
        progress.loss_sums = {}
        if not self.chooses_epoch or sum(dev.values()) >= max(sum(past["dev"].values()) for past in progress.history):
            progress.best_epoch, self.best = epoch, cpu_weights(self.model)
        self.accelerator.log({f"dev/{name}": value for name, value in dev.items()}, step=progress.step)
        self._tick()
        left = progress.seconds / progress.step * (len(self.steps) - progress.step) / 60
        where = "training" if "dev_is_train" in self.features.data else "dev"
        say(f"Epoch {epoch}/{len(self.plan)}: loss {losses['total']:.3f}; {where} {describe(dev)}; {left:.1f} min left")

    def keep_something(self) -> None:
        """After a stop, make `best` the weights as they are, unless dev has chosen an epoch."""
        if not (self.best and self.chooses_epoch):
            self.progress.best_epoch, self.best = len(self.progress.history), cpu_weights(self.model)

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._clock
        self._clock = now

    def _save(self) -> None:
        self._tick()
        if self.accelerator.scaler is not None:
            self.progress.scaler = self.accelerator.scaler.state_dict()
        if self.accelerator.is_main_process:
            save_state(self.folder, self.identity, self.progress, self.model, self.optimizer, self.best)
        self._last_save = time.monotonic()

    @contextmanager
    def _deferred_interrupt(self) -> Iterator[threading.Event]:
        """Let the first Ctrl-C finish the step and save. Several processes can't agree on a step, so they just stop."""
        interrupted = threading.Event()
        if self.accelerator.num_processes > 1 or threading.current_thread() is not threading.main_thread():
            yield interrupted
            return

        def defer(*_: Any) -> None:
            interrupted.set()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        previous = signal.signal(signal.SIGINT, defer)
        try:
            yield interrupted
        finally:
            signal.signal(signal.SIGINT, previous)
