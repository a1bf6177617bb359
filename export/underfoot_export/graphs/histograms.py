"""The two classifiers of region histograms, with their graphs."""

from dataclasses import dataclass

import numpy as np
import onnx

from .builder import Graph, ints
from .mlp import softmax
from .svm import RbfSvm


def shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def _add_shares(graph: Graph) -> str:
    return graph("Div", "features", graph("Max", graph("ReduceSum", "features", ints(1)), 1.0))


@dataclass(frozen=True)
class NaiveBayes:
    """Naive Bayes on a region's words.

    Every region counts as `evidence` words. Its own thousands are not independent, and would make it certain.
    """

    log_likelihoods: np.ndarray  # words x classes
    log_priors: np.ndarray
    evidence: float

    def memberships(self, counts: np.ndarray) -> np.ndarray:
        return softmax(self.evidence * shares(counts) @ self.log_likelihoods + self.log_priors)

    def to_onnx(self) -> onnx.ModelProto:
        graph = Graph()
        centred = self.log_likelihoods - self.log_likelihoods.mean(1, keepdims=True)  # small sums round less
        logits = graph("Gemm", _add_shares(graph), self.evidence * centred, self.log_priors)
        graph("Softmax", logits, output="memberships")
        return graph.model((None, len(centred)), {"memberships": (None, len(self.log_priors))})


@dataclass(frozen=True)
class HistogramSvm:
    """An SVM on square roots of shares, so that distance is Hellinger's, which a few full bins cannot dominate.

    Those are first projected on `axes`, which makes each support vector short.
    """

    svm: RbfSvm
    axes: np.ndarray  # words x components

    def memberships(self, counts: np.ndarray) -> np.ndarray:
        return self.svm.memberships(np.sqrt(shares(counts)) @ self.axes)

    def to_onnx(self) -> onnx.ModelProto:
        graph = Graph()
        self.svm.add_to(graph, graph("MatMul", graph("Sqrt", _add_shares(graph)), self.axes), "memberships")
        return graph.model((None, len(self.axes)), {"memberships": (None, self.svm.classes)})
