"""A BERT or RoBERTa encoder as an int8 graph of ONNX Runtime's fused operators, built from its weights alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .sessions import import_onnx

Arrays = Mapping[str, np.ndarray]
_FUSED = "com.microsoft"
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2}
SUPPORTED_ENCODERS = tuple(_FIRST_POSITION)
_PARTS = ("weight", "bias")
_LARGEST_WEIGHT = 63  # on processors without VNNI, full 8-bit weights overflow the 16-bit sums


class InputRange(NamedTuple):
    """How a linear layer's input is rounded: each channel is divided by its scale, and then lies between the ends."""

    scale: np.ndarray
    low: float
    high: float


def is_supported(config: Mapping[str, Any]) -> bool:
    is_plain = config.get("position_embedding_type") in (None, "absolute") and config.get("hidden_act") == "gelu"
    return config["model_type"] in SUPPORTED_ENCODERS and is_plain


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Arrays, ranges: Mapping[str, InputRange]) -> None:
        self.config, self.weights, self.ranges = config, weights, ranges
        self.onnx = import_onnx("onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(self.onnx.numpy_helper.from_array(value, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)

    def linear(self, states: str, *layers: str) -> str:
        """Layers that read the same states, as one. With a fixed range, no other text of the batch matters."""
        fixed = self.ranges[layers[0]]
        step = np.array((fixed.high - fixed.low) / 255, np.float32)
        zero = np.array(round(-fixed.low / step.item()), np.uint8)
        states = self.add("QuantizeLinear", self.add("Mul", states, 1 / fixed.scale), step, zero)
        weight, bias = (np.concatenate([self.weights[f"{name}.{part}"] for name in layers]) for part in _PARTS)
        weight = weight.T * fixed.scale[:, None]
        steps = np.maximum(np.abs(weight).max(axis=0), 1e-8) / _LARGEST_WEIGHT
        rounded = np.round(weight / steps).astype(np.int8)
        return self.add("MatMulIntegerToFloat", states, rounded, step, steps, zero, "", bias, domain=_FUSED)

    def norm(self, states: str, residual: str, name: str, output: str = "") -> str:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in _PARTS)
        summed = self.add("Add", states, residual)
        return self.add(
            "LayerNormalization", summed, scale, shift, epsilon=self.config["layer_norm_eps"], output=output
        )

    def embed(self, token_types: bool) -> str:
        words, places, kinds = (
            self.weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        found = self.add("Cast", self.add("Gather", words.astype(np.float16), "input_ids"), to=1)
        if token_types:
            found = self.add("Add", found, self.add("Gather", kinds - kinds[0], "token_type_ids"))
        places = places[_FIRST_POSITION[self.config["model_type"]] :] + kinds[0]
        length = self.add("Shape", "input_ids", start=1)
        return self.norm(found, self.add("Slice", places, np.array([0]), length), "embeddings")

    def layer(self, states: str, name: str, output: str) -> str:
        joint = self.linear(states, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = [f"{name}.{part}" for part in "qkv"]
        self.nodes.append(self.onnx.helper.make_node("Split", [joint], parts, axis=2, num_outputs=3))
        attended = self.add("MultiHeadAttention", *parts, num_heads=self.config["num_attention_heads"], domain=_FUSED)
        states = self.norm(self.linear(attended, f"{name}.attention.output.dense"), states, f"{name}.attention.output")
        inner = self.add("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self.norm(self.linear(inner, f"{name}.output.dense"), states, f"{name}.output", output)


def write_bert_graph(
    config: Mapping[str, Any], weights: Arrays, ranges: Mapping[str, InputRange], path: Path, *, token_types: bool
) -> None:
    """From `input_ids` to `piece_states`. It has no mask: the texts of a call must be of one length.

    Args:
        ranges: By linear layer.
    """
    builder, depth = _Builder(config, weights, ranges), config["num_hidden_layers"]
    states = builder.embed(token_types)
    for at in range(depth):
        states = builder.layer(states, f"encoder.layer.{at}", "piece_states" if at == depth - 1 else "")
    helper, shape = builder.onnx.helper, ["sentences", "pieces"]
    names = ["input_ids", "token_type_ids"] if token_types else ["input_ids"]
    inputs = [helper.make_tensor_value_info(name, 7, shape) for name in names]
    outputs = [helper.make_tensor_value_info(states, 1, [*shape, config["hidden_size"]])]
    graph = helper.make_graph(builder.nodes, "encoder", inputs, outputs, builder.constants)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
    builder.onnx.save(helper.make_model(graph, opset_imports=versions, ir_version=9), path)
