"""The net in NumPy, with its gradients, so that adapting it needs no torch. Arrays have their channels last."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from .wiring import NOVELTY_WEIGHT, Weights, wire

Matrices = dict[str, np.ndarray]  # each layer's (rows x columns x in) x out weights, with the bias as a last row


@dataclass
class _Value:
    array: np.ndarray
    is_input: bool = False  # which needs no slope
    slope: np.ndarray | None = None

    def pull(self, slope: np.ndarray) -> None:
        self.slope = slope if self.slope is None else self.slope + slope


class TunableNet:
    def __init__(self, weights: Weights) -> None:
        self._shapes = {name: kernel.transpose(2, 3, 1, 0).shape for name, (kernel, _) in weights.items()}
        self.matrices: Matrices = {
            name: np.vstack([kernel.transpose(2, 3, 1, 0).reshape(-1, len(bias)), bias]).astype(np.float32)
            for name, (kernel, bias) in weights.items()
        }

    def weights(self) -> Weights:
        return {
            name: (np.ascontiguousarray(matrix[:-1].reshape(self._shapes[name]).transpose(3, 2, 0, 1)), matrix[-1])
            for name, matrix in self.matrices.items()
        }

    def raw(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = [self._run(cells[start : start + 4])[0] for start in range(0, len(cells), 4)]
        logits, novelty = (np.concatenate([part[name].array for part in parts]) for name in ("logits", "novelty"))
        return logits.transpose(0, 3, 1, 2), novelty.ravel()

    def slopes(
        self, cells: np.ndarray, logits_slope: Callable[[np.ndarray], np.ndarray], strange: np.ndarray
    ) -> Matrices:
        """Of a loss summed over the cells, given its slope at the logits, and of each frame's for being strange."""
        outputs, tape = self._run(cells)
        outputs["logits"].slope = logits_slope(outputs["logits"].array)
        novelty = outputs["novelty"].array
        outputs["novelty"].slope = NOVELTY_WEIGHT * cells[0, 0].size * (expit(novelty) - strange.reshape(novelty.shape))
        return tape.rewound()

    def _run(self, cells: np.ndarray) -> tuple[dict[str, _Value], "_Tape"]:
        tape = _Tape(self.matrices)
        return wire(tape, _Value(np.ascontiguousarray(cells.transpose(0, 2, 3, 1)), is_input=True), 0), tape


class _Tape:
    """Runs each layer, and remembers how to pass a slope back through it."""

    def __init__(self, matrices: Matrices) -> None:
        self._matrices = matrices
        self._steps: list[tuple[_Value, Callable[[np.ndarray], None]]] = []
        self._slopes: Matrices = {}

    def rewound(self) -> Matrices:
        for value, back in reversed(self._steps):
            if value.slope is not None:
                back(value.slope)
        return self._slopes

    def conv(
        self, name: str, x: _Value, width: int, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> _Value:
        slopes = self._slopes  # not through `self`, or the tape would be a cycle and wait for the garbage collector
        matrix, pad = self._matrices[name], (size - 1) // 2
        count, height, across, depth = x.array.shape
        rows, columns = height // stride, across // stride
        padded = x.array
        if pad:
            padded = np.zeros((count, height + 2, across + 2, depth), np.float32)
            padded[:, 1:-1, 1:-1] = x.array
        windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        patches = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, size * size * depth)
        out = (patches @ matrix[:-1]).reshape(count, rows, columns, -1)
        out += matrix[-1]
        if skip:
            out += skip.array
        if relu:
            np.maximum(out, 0, out=out)

        def back(slope: np.ndarray) -> None:
            slope = slope * (out > 0) if relu else slope
            flat = slope.reshape(len(patches), -1)
            slopes[name] = np.vstack([patches.T @ flat, np.ones(len(flat), np.float32) @ flat])
            if skip:
                skip.pull(slope if skip.array.shape == slope.shape else slope.sum((1, 2), keepdims=True))
            if not x.is_input:
                spread = (flat @ matrix[:-1].T).reshape(count, rows, columns, size, size, depth)
                total = np.zeros_like(padded)
                for i, j in np.ndindex(size, size):
                    total[:, i : i + height : stride, j : j + across : stride] += spread[:, :, :, i, j]
                x.pull(total[:, pad : pad + height, pad : pad + across])

        return self._made(out, back)

    def double(self, x: _Value, smooth: bool = False) -> _Value:
        down, across = (_doubling(side, smooth) for side in x.array.shape[1:3])
        return self._made(_mixed(x.array, down, across), lambda slope: x.pull(_mixed(slope, down.T, across.T)))

    def mean(self, x: _Value) -> _Value:
        share = np.full_like(x.array[:1, ..., :1], 1 / (x.array.shape[1] * x.array.shape[2]))
        return self._made(x.array.mean((1, 2), keepdims=True), lambda slope: x.pull(slope * share))

    def _made(self, array: np.ndarray, back: Callable[[np.ndarray], None]) -> _Value:
        self._steps.append((value := _Value(array), back))
        return value


@cache
def _doubling(side: int, smooth: bool) -> np.ndarray:
    places = np.clip((np.arange(2 * side) - 0.5) / 2, 0, side - 1)[:, None]
    return np.maximum(0, 1 - np.abs((places if smooth else places.round()) - np.arange(side))).astype(np.float32)


def _mixed(array: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    count, rows, _, depth = array.shape
    return (down @ (across @ array).reshape(count, rows, -1)).reshape(count, len(down), len(across), depth)
