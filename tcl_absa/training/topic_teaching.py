"""Teaching a topic encoder: a mention's vector is to lie near the name of its topic, and near that of its issue."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModel, get_scheduler

from modeling_tcl.atomic import atomic_folder
from modeling_tcl.batching import batches_by_length
from modeling_tcl.checksums import file_sha256
from modeling_tcl.tagging import IGNORED

from ..checkpoints.bf16 import cpu_gains_from_bf16, keep_more_kernels
from ..checkpoints.cache import find_encoder
from ..console import say
from ..runtime.making.ranges import encoder_ranges
from ..topics.encoder import ABOUT_FILE, WEIGHTS_FILE, open_tokenizer
from ..topics.readings import Reading, piece_weights
from .record import processor_name
from .topic_lessons import Lesson, as_found, common_names, headings, lesson_groups

_BATCH_MENTIONS, _MOST_ISSUES, _RANK, _RATE, _WARMUP = 96, 40, 48, 1.5e-3, 0.05
_SCALE, _NONE_OF_THESE = 20.0, 0.4  # of the cosines; the cosine that "none of these topics" always has
_BATCH_PIECES, _BATCH_PADDING = 1024, 48


class _Student(nn.Module):
    def __init__(self, folder: Path, frozen_layers: int) -> None:
        super().__init__()
        self.tokenizer = open_tokenizer(folder)
        encoder = AutoModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="eager")
        self.uses_bf16 = cpu_gains_from_bf16(encoder.config)
        keep_more_kernels()
        layers = [name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)]
        targets = [name for name in layers if int(name.split(".")[2]) >= frozen_layers]
        self.encoder: Any = get_peft_model(encoder, LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules=targets))
        self.to_issue = nn.Parameter(torch.eye(encoder.config.hidden_size))

    def inputs(self, encodings: Sequence[Any]) -> dict[str, Tensor]:
        ids = [torch.tensor(each.ids) for each in encodings]
        padded = (nn.utils.rnn.pad_sequence(each, batch_first=True) for each in (ids, [*map(torch.ones_like, ids)]))
        return dict(zip(("input_ids", "attention_mask"), padded, strict=True))

    def forward(self, readings: Sequence[Reading]) -> Tensor:
        """[readings, width]. Each distinct text is encoded once."""
        encodings = {text: self.tokenizer.encode(text) for text in dict.fromkeys(each.text for each in readings)}
        texts, states = list(encodings), dict[str, Tensor]()
        lengths = {at: len(encodings[text].ids) for at, text in enumerate(texts)}
        for batch in batches_by_length(lengths, _BATCH_PIECES, _BATCH_PADDING):
            with torch.autocast("cpu", enabled=self.uses_bf16):
                encoded = self.encoder(**self.inputs([encodings[texts[at]] for at in batch]))[0].float()
            states |= {texts[at]: own[: lengths[at]] for at, own in zip(batch, encoded.unbind(), strict=True)}
        weights = (torch.from_numpy(piece_weights(each, np.array(encodings[each.text].offsets))) for each in readings)
        return normalize(torch.stack([own @ states[each.text] for own, each in zip(weights, readings, strict=True)]))


def _loss(student: _Student, lessons: Sequence[Lesson], topics: list[str], random: Random) -> Tensor:
    headed = headings(topics, random)
    names = sorted(set(filter(None, headed.values())))
    issues = sorted({each.issue for each in lessons} - {""})
    issues = random.sample(issues, min(len(issues), _MOST_ISSUES))
    readings = [*(as_found(each.reading, random) for each in lessons), *map(Reading, [*names, *issues])]
    mentions, of_names, of_issues = student(readings).split([len(lessons), len(names), len(issues)])

    cosines = torch.cat([mentions @ of_names.T, torch.full((len(lessons), 1), _NONE_OF_THESE)], dim=1)
    targets = [[*names, None].index(headed[each.topic]) for each in lessons]
    loss = cross_entropy(_SCALE * cosines, torch.tensor(targets))
    if issues:
        cosines = normalize(mentions @ student.to_issue) @ normalize(of_issues @ student.to_issue).T
        targets = [issues.index(each.issue) if each.issue in issues else IGNORED for each in lessons]
        loss = loss + cross_entropy(_SCALE * cosines, torch.tensor(targets), ignore_index=IGNORED)
    return loss


def _batches(groups: Sequence[list[Lesson]], passes: float, random: Random) -> list[tuple[list[Lesson], list[str]]]:
    """Each holds whole sentences of one group, and comes with that group's topics."""
    batches = []
    for _ in range(int(np.ceil(passes))):
        for group in groups:
            sentences = [list(own) for _, own in groupby(group, key=lambda each: each.reading.text)]
            random.shuffle(sentences)
            lessons, counts = [each for own in sentences for each in own], Counter(each.topic for each in group)
            for part in np.array_split(np.arange(len(lessons)), max(len(lessons) // _BATCH_MENTIONS, 1)):
                own = [lessons[at] for at in part]
                batches.append((own, sorted({*(each.topic for each in own), *dict(counts.most_common(16))})))
    return random.sample(batches, round(len(batches) * passes / np.ceil(passes)))


def teach_topic_encoder(about: dict[str, Any], path: Path, seed: int = 0) -> None:
    """Write what training changed to `path`. `about` is the encoder's entry in `topics/encoders.toml`."""
    began, random = time.monotonic(), Random(seed)
    torch.manual_seed(seed)
    student = _Student(find_encoder(about["encoder"], about["revision"]), about["frozen_layers"]).eval()
    groups = lesson_groups(lambda text: len(student.tokenizer.encode(text).ids), english_only=about["english_only"])
    batches = _batches(groups, about["passes"], random)
    optimizer = torch.optim.AdamW([each for each in student.parameters() if each.requires_grad], _RATE, fused=True)
    schedule = get_scheduler("linear", optimizer, int(_WARMUP * len(batches)), len(batches))
    losses = []
    for step, (lessons, topics) in enumerate(batches, 1):
        optimizer.zero_grad()
        (loss := _loss(student, lessons, topics, random)).backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            say(f"Step {step:,} of {len(batches):,}: loss {np.mean(losses[-100:]):.3f}")

    everything = [each for group in groups for each in group]
    record = {
        **about,
        "seed": seed,
        "mentions": len(everything),
        "seconds": round(time.monotonic() - began),
        "hardware": {"device": "cpu", "processor": processor_name(), "threads": torch.get_num_threads()},
        "precision": "bf16" if student.uses_bf16 else "fp32",
        **common_names(everything),
    }
    sample = [*(each.reading.text for each in random.sample(everything, 200)), *list(record["headings"])[:50]]
    with atomic_folder(path) as folder:
        save_file(_packed(student, sample), folder / WEIGHTS_FILE)
        record["weights_sha256"] = file_sha256(folder / WEIGHTS_FILE)
        (folder / ABOUT_FILE).write_text(json.dumps(record) + "\n", encoding="utf-8")
        (folder / WEIGHTS_FILE).chmod(0o644)


@torch.no_grad()
def _packed(student: _Student, sample: Sequence[str]) -> dict[str, Tensor]:
    """The adapter, and each layer's range on `sample`, so that making the int8 graph needs no torch."""
    packed = {"to_issue": student.to_issue.half()}
    for name, layer in student.encoder.base_model.model.named_modules():
        if isinstance(layer, LoraLayer):
            packed[f"{name}.down"] = layer.lora_A.get_parameter("default.weight").half()
            packed[f"{name}.up"] = layer.lora_B.get_parameter("default.weight").half()
    inputs = student.inputs([student.tokenizer.encode(text) for text in sample])
    for name, own in encoder_ranges(student.encoder.merge_and_unload(), inputs).items():
        packed[f"{name}.range"] = torch.tensor([own.low, own.high, *own.scale])
    return packed
