"""The net as nodes of an ONNX graph, and its weights back out of one."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from underfoot_export.graphs.builder import Graph

from .wiring import Weights, Wiring


class OnnxLayers:
    def __init__(self, weights: Weights, graph: Graph) -> None:
        self._weights = weights
        self._graph = graph

    def conv(
        self, name: str, x: Any, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        kernel, bias = self._weights[name]
        pad = (size - 1) // 2
        x = self._graph("Conv", x, kernel, bias, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4)
        if skip is not None:
            x = self._graph("Add", x, skip)
        return self._graph("Relu", x) if relu else x

    def double(self, x: Any, *, smooth: bool = False) -> Any:
        nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        how: dict[str, Any] = {"mode": "linear"} if smooth else nearest
        return self._graph("Resize", x, "", np.array([1.0, 1, 2, 2]), **how)

    def mean(self, x: Any) -> Any:
        return self._graph("GlobalAveragePool", x)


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

    def mean(self, x: Any) -> None:
        pass
