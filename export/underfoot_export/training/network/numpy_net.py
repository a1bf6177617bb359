"""The net in NumPy, with its gradients, so that adapting it needs no torch. Arrays have their channels last."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from .architectures import ARCHITECTURES
from .wiring import Outputs, Weights

Matrices = dict[str, np.ndarray]  # each layer's (rows x columns x in) x out weights, with the bias as a last row
Backward = Callable[[np.ndarray], None]  # passes the gradient at a layer's output on to its inputs
FRAMES_AT_ONCE = 4
NOVELTY_WEIGHT = 0.1  # of that output in the loss, where the labels have 1


@dataclass
class _Value:
    """An array between two layers, and the loss's gradient there."""

    array: np.ndarray
    is_fixed: bool = False  # no weight that learns lies before it, so it needs no gradient
    gradient: np.ndarray | None = None

    def add_gradient(self, gradient: np.ndarray) -> None:
        self.gradient = gradient if self.gradient is None else self.gradient + gradient


class NumpyNet:
    def __init__(self, architecture: str, weights: Weights, classes: int, frozen: Collection[str] = ()) -> None:
        """The `frozen` layers, which must be the first ones, get no gradients."""
        self.architecture = architecture
        self._frozen = frozen
        self._classes = classes
        self.matrices: Matrices = {}
        self._shapes = {}
        for name, (kernel, bias) in weights.items():
            channels_last = kernel.transpose(2, 3, 1, 0)
            self._shapes[name] = channels_last.shape
            self.matrices[name] = np.vstack([channels_last.reshape(-1, len(bias)), bias]).astype(np.float32)

    @property
    def learning(self) -> Matrices:
        return {name: matrix for name, matrix in self.matrices.items() if name not in self._frozen}

    def weights(self) -> Weights:
        return {
            name: (np.ascontiguousarray(matrix[:-1].reshape(self._shapes[name]).transpose(3, 2, 0, 1)), matrix[-1])
            for name, matrix in self.matrices.items()
        }

    def raw(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = []
        novelty = []
        for start in range(0, len(cells), FRAMES_AT_ONCE):
            outputs = self._run(_Tape(self.matrices), cells[start : start + FRAMES_AT_ONCE])
            logits.append(outputs.logits.array)
            novelty.append(outputs.novelty.array)
        return np.concatenate(logits).transpose(0, 3, 1, 2), np.concatenate(novelty).ravel()

    def gradients(
        self, cells: np.ndarray, at_logits: Callable[[np.ndarray], np.ndarray], strange: np.ndarray
    ) -> Matrices:
        """The gradients of a loss summed over the cells, plus each frame's for whether it is `strange`.

        `at_logits` gives the first loss's gradient at the logits.
        """
        tape = _Tape(self.matrices, self._frozen)
        outputs = self._run(tape, cells)
        outputs.logits.gradient = at_logits(outputs.logits.array)
        novelty = outputs.novelty.array
        cells_in_frame = cells[0, 0].size
        outputs.novelty.gradient = NOVELTY_WEIGHT * cells_in_frame * (expit(novelty) - strange.reshape(novelty.shape))
        return tape.rewind()

    def _run(self, tape: "_Tape", cells: np.ndarray) -> Outputs:
        channels_last = _Value(np.ascontiguousarray(cells.transpose(0, 2, 3, 1)), is_fixed=True)
        return ARCHITECTURES[self.architecture](tape, channels_last, self._classes)


class _Tape:
    """Layers that run at once, and remember how to pass a gradient back."""

    def __init__(self, matrices: Matrices, frozen: Collection[str] = ()) -> None:
        self._matrices = matrices
        self._frozen = frozen
        self._steps: list[tuple[_Value, Backward]] = []
        self._gradients: Matrices = {}

    def rewind(self) -> Matrices:
        """Pass the outputs' gradients back through every layer, and give those of the weights."""
        for value, backward in reversed(self._steps):
            if value.gradient is not None:
                backward(value.gradient)
        return self._gradients

    def conv(
        self, name: str, x: _Value, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> _Value:
        gradients = self._gradients  # not through `self`, or the tape would be a cycle that waits for the collector
        kernel = self._matrices[name][:-1]
        bias = self._matrices[name][-1]
        count, rows, columns, _ = x.array.shape
        patches = _patches(x.array, size, stride)
        out = (patches @ kernel).reshape(count, rows // stride, columns // stride, width)
        out += bias
        if skip:
            out += skip.array
        if relu:
            np.maximum(out, 0, out=out)
        if name in self._frozen:
            return _Value(out, is_fixed=True)

        def backward(gradient: np.ndarray) -> None:
            if relu:
                gradient = gradient * (out > 0)
            flat = gradient.reshape(len(patches), -1)
            gradients[name] = np.vstack([patches.T @ flat, np.ones(len(flat), np.float32) @ flat])
            if skip:
                was_broadcast = skip.array.shape != gradient.shape
                skip.add_gradient(gradient.sum((1, 2), keepdims=True) if was_broadcast else gradient)
            if not x.is_fixed:
                x.add_gradient(_at_input(gradient, kernel.reshape(size, size, -1, width), stride))

        return self._record(out, backward)

    def double(self, x: _Value, *, smooth: bool = False) -> _Value:
        _, rows, columns, _ = x.array.shape
        down = _doubling(rows, smooth)
        across = _doubling(columns, smooth)
        doubled = _resampled(x.array, down, across)
        return self._record(doubled, lambda gradient: x.add_gradient(_resampled(gradient, down.T, across.T)))

    def unfold(self, x: _Value) -> _Value:
        count, rows, columns, _ = x.array.shape
        unfolded = x.array.reshape(count, rows, columns, 2, -1).swapaxes(2, 3).reshape(count, 2 * rows, 2 * columns, -1)

        def backward(gradient: np.ndarray) -> None:
            x.add_gradient(gradient.reshape(count, rows, 2, columns, -1).swapaxes(2, 3).reshape(x.array.shape))

        return self._record(unfolded, backward)

    def mean(self, x: _Value) -> _Value:
        _, rows, columns, _ = x.array.shape
        share = np.full((1, rows, columns, 1), 1 / (rows * columns), x.array.dtype)
        return self._record(x.array.mean((1, 2), keepdims=True), lambda gradient: x.add_gradient(gradient * share))

    def _record(self, array: np.ndarray, backward: Backward) -> _Value:
        value = _Value(array)
        self._steps.append((value, backward))
        return value


def _patches(array: np.ndarray, size: int, stride: int) -> np.ndarray:
    """A row for each place of a convolution, with all that it sees there."""
    count, rows, columns, depth = array.shape
    if pad := (size - 1) // 2:
        padded = np.zeros((count, rows + 2 * pad, columns + 2 * pad, depth), np.float32)
        padded[:, pad:-pad, pad:-pad] = array
        array = padded
    if size > 1:
        array = sliding_window_view(array, (size, size), (1, 2)).transpose(0, 1, 2, 4, 5, 3)
    return array[:, ::stride, ::stride].reshape(-1, size * size * depth)


def _at_input(gradient: np.ndarray, kernel: np.ndarray, stride: int) -> np.ndarray:
    """The gradient at a convolution's input, from that at its output. `kernel` is rows x columns x in x out."""
    count, rows, columns, width = gradient.shape
    size, _, depth, _ = kernel.shape
    if stride == 1:  # a convolution again, which is quicker than adding up patches
        turned = kernel[::-1, ::-1].swapaxes(2, 3).reshape(-1, depth)
        return (_patches(gradient, size, 1) @ turned).reshape(count, rows, columns, depth)
    at_patches = (gradient.reshape(-1, width) @ kernel.reshape(-1, width).T).reshape(
        count, rows, columns, size, size, -1
    )
    pad = (size - 1) // 2
    total = np.zeros((count, stride * rows + 2 * pad, stride * columns + 2 * pad, depth), np.float32)
    for row, column in np.ndindex(size, size):
        total[:, row::stride, column::stride][:, :rows, :columns] += at_patches[:, :, :, row, column]
    return total[:, pad : pad + stride * rows, pad : pad + stride * columns]


@cache
def _doubling(side: int, smooth: bool) -> np.ndarray:
    """The matrix that takes `side` values to twice as many."""
    places = np.clip((np.arange(2 * side) - 0.5) / 2, 0, side - 1)[:, None]
    if not smooth:
        places = places.round()
    return np.maximum(0, 1 - np.abs(places - np.arange(side))).astype(np.float32)


def _resampled(array: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    count, rows, _, depth = array.shape
    return (down @ (across @ array).reshape(count, rows, -1)).reshape(count, len(down), len(across), depth)
