"""A one-against-one RBF support vector machine, and its graph of matrix products."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import onnx
from scipy.spatial.distance import cdist
from scipy.special import expit

from .builder import Graph, ints

LEAST_PROBABILITY = 1e-7  # libsvm's bound on a pair's probability
BLOCK = 128  # support vectors whose kernel values, for a frame's rows, stay in the cache
MOST_BLOCKS = 128


@dataclass(frozen=True, kw_only=True)
class RbfSvm:
    vectors: np.ndarray  # support vectors x features
    coefficients: np.ndarray  # support vectors x pairs; a positive decision favours the pair's first class
    intercepts: np.ndarray
    gamma: float
    classes: int
    sigmoids: np.ndarray | None = None  # Platt's A and B for each pair; without them the SVM only votes

    @classmethod
    def from_libsvm(
        cls,
        *,
        vectors: np.ndarray,
        counts: np.ndarray,
        dual: np.ndarray,
        rho: np.ndarray,
        gamma: float,
        sigmoids: np.ndarray | None,
    ) -> "RbfSvm":
        """An SVM in libsvm's layout: vectors grouped by class, each with a coefficient against every other class."""
        owner = np.repeat(np.arange(len(counts)), counts)
        columns = [
            np.select([owner == first, owner == second], [dual[second - 1], dual[first]], 0.0)
            for first, second in combinations(range(len(counts)), 2)
        ]
        return cls(
            vectors=vectors,
            coefficients=np.stack(columns, 1),
            intercepts=-rho,
            gamma=gamma,
            classes=len(counts),
            sigmoids=sigmoids,
        )

    @classmethod
    def from_estimator(cls, svc: Any) -> "RbfSvm":
        # The private copies keep libsvm's signs, which the public ones flip for two classes.
        return cls.from_libsvm(
            vectors=_dense(svc.support_vectors_),
            counts=svc.n_support_,
            dual=_dense(svc._dual_coef_),
            rho=-svc._intercept_,
            gamma=svc._gamma,
            sigmoids=np.stack([svc._probA, svc._probB]) if len(svc._probA) else None,
        )

    @property
    def stored(self) -> int:
        """The number of coefficients that libsvm would keep."""
        return int(self.vectors.size + len(self.vectors) * (self.classes - 1) + len(self.intercepts))

    @property
    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each class is the first of a pair, and where the second, both as classes x pairs."""
        first, second = np.triu_indices(self.classes, 1)
        return np.eye(self.classes)[:, first], np.eye(self.classes)[:, second]

    def decisions(self, rows: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * cdist(rows, self.vectors, "sqeuclidean")) @ self.coefficients + self.intercepts

    def memberships(self, rows: np.ndarray) -> np.ndarray:
        """The memberships in double precision, with the coupling of Wu, Lin and Weng (2004) solved exactly."""
        decisions = self.decisions(rows)
        first, second = self._sides
        if self.sigmoids is None:
            votes = (decisions > 0) @ first.T + (decisions <= 0) @ second.T
            return np.eye(self.classes)[votes.argmax(1)]
        wins = expit(-(self.sigmoids[0] * decisions + self.sigmoids[1])).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        residuals = (1 - wins)[:, None] * first - wins[:, None] * second
        systems = residuals @ residuals.transpose(0, 2, 1) + 1
        shares = np.linalg.solve(systems, np.ones((len(rows), self.classes, 1)))[..., 0]
        return shares / shares.sum(1, keepdims=True)

    def to_onnx(self) -> onnx.ModelProto:
        graph = Graph()
        self.add_to(graph, "features", "memberships")
        return graph.model((None, self.vectors.shape[1]), {"memberships": (None, self.classes)})

    def add_to(self, graph: Graph, rows: str, output: str) -> None:
        decisions = self.add_decisions(graph, rows)
        if self.sigmoids is None:
            shares = self._add_votes(graph, decisions)
        else:
            shares = self._add_coupling(graph, decisions, self.sigmoids)
        graph("Transpose", shares, output=output)

    def add_decisions(self, graph: Graph, rows: str) -> str:
        """Add the decisions, as pairs x rows. With rows along the last axis, every operator works on long vectors."""
        # Distances come from |x|^2 - 2xv + |v|^2, which cancels badly in float32 far from the origin.
        centre = self.vectors.mean(0).astype(np.float32)
        vectors = self.vectors - centre
        columns = graph("Transpose", graph("Sub", rows, centre))
        squares = graph("ReduceSumSquare", columns, axes=[0])
        ones = graph("Expand", 1.0, graph("Shape", squares))
        columns = graph("Concat", columns, squares, ones, axis=0)
        exponents = -self.gamma * np.column_stack([-2 * vectors, np.ones(len(vectors)), (vectors**2).sum(1)])
        decisions = graph("MatMul", self.intercepts[:, None], ones)
        blocks = min(math.ceil(len(vectors) / BLOCK), MOST_BLOCKS)
        # Every block takes from every class, so that terms cancel as they come and float32 sums stay exact enough.
        for start in range(blocks):
            block = slice(start, None, blocks)
            kernel = graph("Exp", graph("MatMul", exponents[block], columns))
            decisions = graph("Gemm", self.coefficients[block].T, kernel, decisions)
        return decisions

    def _add_votes(self, graph: Graph, decisions: str) -> str:
        first, second = self._sides
        wins = graph("Cast", graph("Greater", decisions, 0.0), to=onnx.TensorProto.FLOAT)
        return graph("Hardmax", graph("Gemm", first - second, wins, second.sum(1, keepdims=True)), axis=0)

    def _add_coupling(self, graph: Graph, decisions: str, sigmoids: np.ndarray) -> str:
        """Add the classes' shares that agree best with every pair's probability."""
        count = self.classes
        first, second = self._sides
        bound = np.log(1 / LEAST_PROBABILITY - 1)
        log_odds = graph("Add", graph("Mul", decisions, sigmoids[0, :, None]), sigmoids[1, :, None])
        odds = graph("Exp", graph("Clip", log_odds, -bound, bound))
        wins = graph("Reciprocal", graph("Add", odds, 1.0))
        losses = graph("Mul", odds, wins)
        # The optimum solves (Q + 1) p = 1 up to scale. Each entry of Q is a class's sum of squares or a pair's product.
        diagonal = graph("Gemm", first, graph("Mul", losses, losses), graph("MatMul", second, graph("Mul", wins, wins)))
        products = graph("Neg", graph("Mul", wins, losses))
        entries = graph("Add", graph("Pad", graph("Concat", diagonal, products, axis=0), ints(0, 0, 1, 0)), 1.0)
        layout = np.full((count, count + 1), -1, np.int64)  # the last entry is the padding: the right-hand side's 1
        upper = np.triu_indices(count, 1)
        layout[upper] = count + np.arange(len(upper[0]))
        layout[upper[::-1]] = layout[upper]
        layout[np.diag_indices(count)] = np.arange(count)
        shares = graph("Relu", _add_solution(graph, graph("Gather", entries, layout), count))
        return graph("Div", shares, graph("ReduceSum", shares, ints(0)))


def add_one_against_the_rest(graph: Graph, svms: list[RbfSvm], rows: str, output: str) -> None:
    """Add memberships of 1 for the class whose SVM decides least for the rest. Two classes share one SVM."""
    scores = [graph("Neg", svm.add_decisions(graph, rows)) for svm in svms]
    scores = scores if len(svms) > 1 else [graph("Neg", scores[0]), *scores]
    graph("Transpose", graph("Hardmax", graph("Concat", *scores, axis=0), axis=0), output=output)


def _add_solution(graph: Graph, system: str, count: int) -> str:
    """Add Gauss-Jordan elimination, for all rows at once. A positive definite matrix needs no pivoting."""
    for step in range(count):
        column = graph("Slice", system, ints(0), ints(1), ints(1))
        rest = graph("Slice", system, ints(1), ints(count + 1), ints(1))
        pivot_row = graph("Div", graph("Gather", rest, ints(step)), graph("Gather", column, ints(step)))
        factors = graph("Sub", column, np.eye(count)[step, :, None, None])
        system = graph("Sub", rest, graph("Mul", factors, pivot_row))
    return graph("Squeeze", system, ints(1))


def _dense(matrix: Any) -> np.ndarray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
