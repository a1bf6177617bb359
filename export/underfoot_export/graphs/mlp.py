"""A multi-layer perceptron, and its graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import onnx

from .builder import Graph

ACTIVATIONS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "tanh": ("Tanh", np.tanh),
    "relu": ("Relu", lambda x: np.maximum(x, 0)),
    "sigmoid": ("Sigmoid", lambda x: 0.5 + 0.5 * np.tanh(x / 2)),
}
Output = Literal["clip", "softmax"]  # the paper sets negative outputs to zero


def softmax(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis, keepdims=True))
    return shares / shares.sum(axis, keepdims=True)


@dataclass
class Mlp:
    weights: list[np.ndarray]  # inputs x outputs
    biases: list[np.ndarray]
    output: Output = "clip"
    activation: str = "tanh"

    @property
    def stored(self) -> int:
        return sum(array.size for array in self.weights + self.biases)

    def vector(self) -> np.ndarray:
        """All coefficients in one row: layer by layer, the weights and then the biases."""
        layers = zip(self.weights, self.biases, strict=True)
        return np.concatenate([array.ravel() for layer in layers for array in layer])

    def with_vector(self, vector: np.ndarray) -> "Mlp":
        ends = np.cumsum([weights.size + weights.shape[1] for weights in self.weights])
        parts = np.split(vector, ends[:-1])
        layers = [part.reshape(-1, len(bias)) for part, bias in zip(parts, self.biases, strict=True)]
        return replace(self, weights=[layer[:-1] for layer in layers], biases=[layer[-1] for layer in layers])

    def squared_error(self, rows: np.ndarray, targets: np.ndarray) -> float:
        return float(np.square(self.layers(rows)[-1] - targets).sum(dtype=float))

    def layers(self, rows: np.ndarray) -> list[np.ndarray]:
        """The input, each hidden layer's values, and the linear outputs."""
        _, activate = ACTIVATIONS[self.activation]
        values = [rows]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            sums = values[-1] @ weights + bias
            values.append(sums if weights is self.weights[-1] else activate(sums))
        return values

    def memberships(self, rows: np.ndarray) -> np.ndarray:
        scores = self.layers(rows)[-1]
        return np.maximum(scores, 0) if self.output == "clip" else softmax(scores)

    def to_onnx(self) -> onnx.ModelProto:
        graph = Graph()
        operator, _ = ACTIVATIONS[self.activation]
        values = "features"
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = graph(operator, graph("Gemm", values, weights, bias))
        scores = graph("Gemm", values, self.weights[-1], self.biases[-1])
        graph("Relu" if self.output == "clip" else "Softmax", scores, output="memberships")
        return graph.model((None, len(self.weights[0])), {"memberships": (None, len(self.biases[-1]))})
