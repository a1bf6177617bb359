"""The net as nodes of an ONNX graph, and its weights back out of one."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from underfoot_export.graphs.builder import Graph, ints

from .wiring import Weights, Wiring


class OnnxLayers:
    def __init__(self, weights: Weights, graph: Graph, cells: tuple[int, ...]) -> None:
        """`cells` is the shape of the input named "features": features x rows x columns."""
        self._weights = weights
        self._graph = graph
        self._shapes = {"features": cells}

    def conv(
        self, name: str, x: Any, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        kernel, bias = self._weights[name]
        _, rows, columns = self._shapes[x]
        pad = (size - 1) // 2
        x = self._graph("Conv", x, kernel, bias, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4)
        if skip is not None:
            x = self._graph("Add", x, skip)
        return self._shaped(self._graph("Relu", x) if relu else x, (len(bias), rows // stride, columns // stride))

    def double(self, x: Any, *, smooth: bool = False) -> Any:
        depth, rows, columns = self._shapes[x]
        if smooth:
            doubled = self._graph("Resize", x, "", np.array([1.0, 1, 2, 2]), mode="linear")
            return self._shaped(doubled, (depth, 2 * rows, 2 * columns))
        cells = np.arange(rows * columns).reshape(rows, columns)
        return self._picked(x, cells.repeat(2, 0).repeat(2, 1), run=depth, depth=depth)

    def unfold(self, x: Any) -> Any:
        depth, rows, columns = self._shapes[x]
        upper_and_lower = np.arange(rows * columns * 2).reshape(rows, columns, 2)
        return self._picked(x, upper_and_lower.swapaxes(1, 2), run=depth // 2, depth=depth // 4)

    def mean(self, x: Any) -> Any:
        return self._shaped(self._graph("GlobalAveragePool", x), (self._shapes[x][0], 1, 1))

    def _picked(self, x: str, picks: np.ndarray, *, run: int, depth: int) -> str:
        """A grid of twice the rows and columns, filled with the runs of channels that `picks` number.

        onnxruntime keeps channels last, so it drops both transpositions and copies whole runs.
        Resize and DepthToSpace would move each byte alone.
        """
        graph = self._graph
        _, rows, columns = self._shapes[x]
        runs = graph("Reshape", graph("Transpose", x, perm=[0, 2, 3, 1]), ints(0, -1, run))
        picked = graph("Gather", runs, picks.ravel().astype(np.int32), axis=1)
        grid = graph("Reshape", picked, ints(0, 2 * rows, 2 * columns, depth))
        return self._shaped(graph("Transpose", grid, perm=[0, 3, 1, 2]), (depth, 2 * rows, 2 * columns))

    def _shaped(self, x: str, shape: tuple[int, ...]) -> str:
        self._shapes[x] = shape
        return x


def weights_of(model: onnx.ModelProto, wiring: Wiring, classes: int) -> Weights:
    """The weights of a finished 8-bit graph, as floats. Raises ValueError if its layers are not the wiring's."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:  # symmetric, by output channel
            levels = constants[node.input[0]]
            scales = constants[node.input[1]]
            constants[node.output[0]] = (levels.T * scales).T.astype(np.float32)
    # Nodes are numbered in the order that the wiring makes them.
    nodes = [node for node in model.graph.node if node.op_type == "Conv"]
    nodes.sort(key=lambda node: int(node.name.removeprefix("Conv")))
    outline = _Outline()
    wiring(outline, None, classes)
    weights = {}
    for (name, shape), node in zip(outline.convs.items(), nodes, strict=True):
        kernel = constants[node.input[1]]
        if (len(kernel), kernel.shape[-1]) != shape:
            raise ValueError(f"{name} has another shape")
        weights[name] = kernel, constants[node.input[2]]
    return weights


class _Outline:
    """Layers that compute nothing, and only note each convolution's width and size."""

    def __init__(self) -> None:
        self.convs: dict[str, tuple[int, int]] = {}

    def conv(
        self, name: str, x: Any, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> None:
        self.convs[name] = width, size

    def double(self, x: Any, *, smooth: bool = False) -> None:
        pass

    def unfold(self, x: Any) -> None:
        pass

    def mean(self, x: Any) -> None:
        pass
