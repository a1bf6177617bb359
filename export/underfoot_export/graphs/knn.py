"""The ground-vehicle paper's Parzen classifier over the k nearest stored points, and its graph."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from sklearn.neighbors import NearestNeighbors

from .builder import Graph, ints
from .mlp import softmax

GROUP = 16  # stored points
FAR = -1e9  # the score of the places that fill up the last group


@dataclass(frozen=True)
class Parzen:
    """k-NN in which each neighbour adds its Gaussian kernel to its class. The classes' shares of points are priors."""

    points: np.ndarray
    labels: np.ndarray
    classes: int
    k: int
    width: float  # the kernel's deviation

    @classmethod
    def fitted(cls, points: np.ndarray, labels: np.ndarray, classes: int, k: int) -> "Parzen":
        """A classifier of these points, whose width is half the usual distance between neighbours."""
        distances, _ = NearestNeighbors(n_neighbors=2).fit(points).kneighbors(points[::10])
        usual_distance = float(np.median(distances[:, 1]))  # the nearest of all is the point itself
        width = max(usual_distance / 2, 0.02)
        return cls(points=points, labels=labels, classes=classes, k=min(k, len(points)), width=width)

    @property
    def stored(self) -> int:
        return int(self.points.size)

    def memberships(self, rows: np.ndarray) -> np.ndarray:
        distances, nearest = NearestNeighbors(n_neighbors=self.k).fit(self.points).kneighbors(rows)
        weights = softmax(-0.5 * (distances / self.width) ** 2)
        return np.einsum("nk,nkc->nc", weights, np.eye(self.classes)[self.labels[nearest]])

    def to_onnx(self) -> onnx.ModelProto:
        """Its graph. The k nearest points lie in the k groups whose own nearest are nearest, so few need sorting."""
        groups = max(math.ceil(len(self.points) / GROUP), self.k)
        depth = self.points.shape[1] + 1
        centre = self.points.mean(0)
        centred = self.points - centre
        # With a 1 after a row, these give its exponent, less what is the same for all points.
        terms = np.zeros((groups * GROUP, depth))
        terms[:, -1] = FAR
        terms[: len(centred)] = np.c_[centred, -0.5 * (centred**2).sum(1)] / self.width**2
        labels = np.resize(self.labels, (groups, GROUP)).astype(np.int32)

        graph = Graph()
        table = graph("Identity", terms.reshape(groups, GROUP, depth))  # stored once; its slices are made on loading
        rows = graph("Pad", graph("Sub", "features", centre), ints(0, 0, 0, 1), 1.0)
        best = ""
        for member in range(GROUP):
            scores = graph("MatMul", rows, graph("Transpose", graph("Gather", table, np.array(member), axis=1)))
            best = graph("Max", best, scores) if best else scores
        _, chosen = self._top(graph, best)
        candidates = graph("Reshape", graph("Gather", table, chosen), ints(0, -1, depth))
        scores = graph("Squeeze", graph("MatMul", candidates, graph("Unsqueeze", rows, ints(2))), ints(2))
        exponents, places = self._top(graph, scores)
        candidate_labels = graph("Reshape", graph("Gather", labels, chosen), ints(0, -1))
        owners = graph("GatherElements", candidate_labels, places, axis=1)
        votes = graph("Gather", np.eye(self.classes), owners)
        weighed = graph("Mul", votes, graph("Unsqueeze", graph("Softmax", exponents), ints(2)))
        graph("ReduceSum", weighed, ints(1), keepdims=0, output="memberships")
        return graph.model((None, depth - 1), {"memberships": (None, self.classes)})

    def _top(self, graph: Graph, scores: str) -> tuple[str, str]:
        """The k best scores in each row, and their places."""
        values = graph("TopK", scores, ints(self.k), sorted=0)
        graph.nodes[-1].output.append(f"{values}.places")
        return values, f"{values}.places"
