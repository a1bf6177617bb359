"""The net's wiring, written once and run on torch tensors, on NumPy arrays, or on an ONNX graph's names."""

from typing import Any, Protocol

import numpy as np
import onnx
from onnx import numpy_helper

from underfoot_export.graphs.builder import Graph

Weights = dict[str, tuple[np.ndarray, np.ndarray]]  # each layer's kernel (out x in x rows x columns) and bias
NOVELTY_WEIGHT = 0.1  # of that output in training, where the labels have 1
WIDTHS = (16, 32, 64, 128)  # channels at the grid's size, and at a half, a quarter and an eighth of it


class Layers(Protocol):
    def conv(
        self, name: str, x: Any, width: int, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any: ...

    def double(self, x: Any, smooth: bool = False) -> Any: ...

    def mean(self, x: Any) -> Any: ...


def wire(layers: Layers, cells: Any, classes: int) -> dict[str, Any]:
    """A U shape. Every layer is a dense convolution, which 8-bit matrix instructions run near their peak."""
    conv, (fine, half, quarter, eighth) = layers.conv, WIDTHS
    x2 = conv("down2b", conv("down2a", cells, half, 2, 2), half, 3)
    x4 = conv("down4b", conv("down4a", x2, quarter, 3, 2), quarter, 3)
    x8 = conv("down8b", conv("down8a", x4, eighth, 3, 2), eighth, 3)
    scene = conv("scene", layers.mean(x8), eighth)
    y8 = conv("up8", x8, eighth, 3, skip=conv("scene8", scene, eighth, relu=False))
    y4 = conv("up4", conv("join4", x4, quarter, skip=layers.double(conv("lift8", y8, quarter, relu=False))), quarter, 3)
    y2 = conv("up2", conv("join2", x2, half, skip=layers.double(conv("lift4", y4, half, relu=False))), half, 3)
    y1 = conv("join1", cells, fine, skip=layers.double(conv("lift2", y2, fine, relu=False), smooth=True))
    return {
        "logits": conv("logits", y1, classes, relu=False),
        "novelty": conv("novelty", scene, 1, relu=False),
        "x2": y2,
        "x4": y4,
    }


class OnnxLayers:
    def __init__(self, weights: Weights, graph: Graph) -> None:
        self._weights, self._graph = weights, graph

    def conv(
        self, name: str, x: Any, width: int, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        shape: dict[str, Any] = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [(size - 1) // 2] * 4}
        x = self._graph("Conv", x, *self._weights[name], **shape)
        x = x if skip is None else self._graph("Add", x, skip)
        return self._graph("Relu", x) if relu else x

    def double(self, x: Any, smooth: bool = False) -> Any:
        nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        how: dict[str, Any] = {"mode": "linear"} if smooth else nearest
        return self._graph("Resize", x, "", np.array([1.0, 1, 2, 2]), **how)

    def mean(self, x: Any) -> Any:
        return self._graph("GlobalAveragePool", x)


def weights_of(model: onnx.ModelProto, classes: int) -> Weights:
    """Of a finished 8-bit graph, as floats. Its convolutions are numbered in the order that `wire` makes them."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:  # symmetric, by output channel
            constants[node.output[0]] = (constants[node.input[0]].T * constants[node.input[1]]).T.astype(np.float32)
    convs = sorted((node for node in model.graph.node if node.op_type == "Conv"), key=lambda node: int(node.name[4:]))
    return {
        name: (constants[node.input[1]], constants[node.input[2]])
        for name, node in zip(_Names().of(classes), convs, strict=True)
    }


class _Names(list[str]):
    def of(self, classes: int) -> list[str]:
        wire(self, None, classes)
        return self

    def conv(self, name: str, *_: Any, **__: Any) -> None:
        self.append(name)

    def double(self, x: Any, smooth: bool = False) -> None:
        """It has no weights."""

    mean = double
