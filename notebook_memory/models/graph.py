"""The layers of a BERT or RoBERTa checkpoint as an ONNX graph with 7-bit weights, built without torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from notebook_memory.models import onnx_format
from notebook_memory.store.array_files import Array

# With all 8 bits, sums overflow on AVX2 processors that lack VNNI, and the model is wrong with no error.
_LARGEST_WEIGHT = 63
_RUNTIMES_OWN = "com.microsoft"
_OPERATOR_SETS = {"": 17, _RUNTIMES_OWN: 1}

Weights = Callable[[str], Array]  # from a tensor's name, without the model's prefix, to its values


class Built(NamedTuple):
    """An ONNX file's content, and what each run must be given besides the embeddings, by name."""

    file: bytes
    matrices: dict[str, Array]


def build_graph(weights: Weights, config: dict[str, Any], *, matrices_apart: bool = False) -> Built:
    """A graph from the summed "embeddings" of one text's tokens to their final "states".

    onnxruntime rearranges the matrices within a graph once, which makes a run about a fifth faster. With
    `matrices_apart` they can stay in a mapped file, which all processes share. The results are the same.
    """
    if config["hidden_act"] != "gelu":
        raise ValueError(f"its activation is {config['hidden_act']}, and only gelu can be run")
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    graph = _Graph(weights, heads=heads, epsilon=epsilon, matrices_apart=matrices_apart)
    states = graph.normalized("embeddings", "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    return graph.finish(states, width=config["hidden_size"])


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, weights: Weights, *, heads: int, epsilon: float, matrices_apart: bool) -> None:
        self._weights = weights
        self._heads = heads
        self._epsilon = epsilon
        self._matrices_apart = matrices_apart
        self._matrices: dict[str, Array] = {}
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

    def finish(self, states: str, *, width: int) -> Built:
        self._nodes.append(onnx_format.node("Identity", [states], "states", domain="", attributes={}))
        first, result = (onnx_format.tensor(name, "float32", [1, "tokens", width]) for name in ("embeddings", "states"))
        given = [first, *(onnx_format.tensor(name, "int8", matrix.shape) for name, matrix in self._matrices.items())]
        graph = onnx_format.graph("encoder", self._nodes, self._constants, given=given, result=result)
        return Built(onnx_format.model(graph, _OPERATOR_SETS), self._matrices)

    def _added_to(self, states: str, update: str, name: str) -> str:
        summed = self._add("Add", [states, self._dense(update, f"{name}.dense")])
        return self.normalized(summed, f"{name}.LayerNorm")

    def _dense(self, states: str, name: str) -> str:
        """Each output has a scale of its own."""
        matrix = self._weights(f"{name}.weight")
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        small = np.rint(matrix / scales[:, None]).astype(np.int8).T
        no_zero_point = ""
        inputs = [states, self._matrix(small), self._constant(scales), no_zero_point]
        bias = self._constant(self._weights(f"{name}.bias"))
        return self._add("DynamicQuantizeMatMul", [*inputs, bias], domain=_RUNTIMES_OWN)

    def _matrix(self, values: Array) -> str:
        if not self._matrices_apart:
            return self._constant(values)
        name = f"matrix{len(self._matrices)}"
        self._matrices[name] = values
        return name

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx_format.constant(name, values))
        return name

    def _add(self, operator: str, inputs: list[str], domain: str = "", **attributes: float) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(onnx_format.node(operator, inputs, name, domain, attributes))
        return name
