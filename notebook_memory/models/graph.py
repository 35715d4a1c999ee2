"""The layers of a BERT or RoBERTa checkpoint as an ONNX graph with 7-bit weights, built without torch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from notebook_memory.models import onnx_format
from notebook_memory.store.array_files import Array

# With all 8 bits, sums overflow on AVX2 processors that lack VNNI, and the model is wrong with no error.
_LARGEST_WEIGHT = 63
_RUNTIMES_OWN = "com.microsoft"
_OPERATOR_SETS = {"": 17, _RUNTIMES_OWN: 1}

Weights = Callable[[str], Array]  # from a tensor's name, without the model's prefix, to its values


def build_graph(weights: Weights, config: dict[str, Any]) -> bytes:
    """A graph from the summed "embeddings" of one text's tokens to their final "states"."""
    if config["hidden_act"] != "gelu":
        raise ValueError(f"its activation is {config['hidden_act']}, and only gelu can be run")
    graph = _Graph(weights, heads=config["num_attention_heads"], epsilon=config["layer_norm_eps"])
    states = graph.normalized("embeddings", "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    return graph.finish(states, width=config["hidden_size"])


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, weights: Weights, *, heads: int, epsilon: float) -> None:
        self._weights = weights
        self._heads = heads
        self._epsilon = epsilon
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def layer(self, states: str, name: str) -> str:
        projections = [self._dense(states, f"{name}.attention.self.{role}") for role in ("query", "key", "value")]
        attended = self._add("MultiHeadAttention", projections, domain=_RUNTIMES_OWN, num_heads=self._heads)
        states = self._added_to(states, attended, f"{name}.attention.output")
        widened = self._add("Gelu", [self._dense(states, f"{name}.intermediate.dense")], domain=_RUNTIMES_OWN)
        return self._added_to(states, widened, f"{name}.output")

    def normalized(self, states: str, name: str) -> str:
        scale, shift = (self._constant(self._weights(f"{name}.{part}")) for part in ("weight", "bias"))
        return self._add("LayerNormalization", [states, scale, shift], epsilon=self._epsilon)

    def finish(self, states: str, *, width: int) -> bytes:
        self._nodes.append(onnx_format.node("Identity", [states], "states", domain="", attributes={}))
        given, result = (onnx_format.floats(name, [1, "tokens", width]) for name in ("embeddings", "states"))
        graph = onnx_format.graph("encoder", self._nodes, self._constants, given=given, result=result)
        return onnx_format.model(graph, _OPERATOR_SETS)

    def _added_to(self, states: str, update: str, name: str) -> str:
        summed = self._add("Add", [states, self._dense(update, f"{name}.dense")])
        return self.normalized(summed, f"{name}.LayerNorm")

    def _dense(self, states: str, name: str) -> str:
        """Each output has a scale of its own."""
        matrix = self._weights(f"{name}.weight")
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        small = np.rint(matrix / scales[:, None]).astype(np.int8).T
        no_zero_point = ""
        inputs = [states, self._constant(small), self._constant(scales), no_zero_point]
        bias = self._constant(self._weights(f"{name}.bias"))
        return self._add("DynamicQuantizeMatMul", [*inputs, bias], domain=_RUNTIMES_OWN)

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx_format.constant(name, values))
        return name

    def _add(self, operator: str, inputs: list[str], domain: str = "", **attributes: float) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(onnx_format.node(operator, inputs, name, domain, attributes))
        return name
