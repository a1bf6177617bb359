"""The net. Its wiring is written once, and run either on torch tensors or on an ONNX graph's names."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..graphs.builder import Graph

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


class Conv(nn.Module):
    """Batch normalisation follows every convolution that feeds a ReLU, and folds into it on export."""

    def __init__(self, inputs: int, width: int, size: int, stride: int, normalised: bool) -> None:
        super().__init__()
        self.shape, self.stride, self.padding = (width, size, size, inputs), stride, (size - 1) // 2
        # A matrix, as Muon wants; in this order it is also a channels-last kernel.
        self.weight = nn.Parameter(torch.randn(width, size * size * inputs) / (size * inputs**0.5))
        self.norm = nn.BatchNorm2d(width) if normalised else None
        self.bias = None if normalised else nn.Parameter(torch.zeros(width))

    def kernel(self) -> torch.Tensor:
        return self.weight.view(self.shape).permute(0, 3, 1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.conv2d(x, self.kernel(), self.bias, self.stride, self.padding)
        return self.norm(x) if self.norm else x

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        kernel = self.kernel()
        bias: torch.Tensor | None = self.bias
        if self.norm:
            assert self.norm.running_var is not None and self.norm.running_mean is not None
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            kernel, bias = kernel * gain[:, None, None, None], self.norm.bias - self.norm.running_mean * gain
        assert bias is not None
        return kernel.detach().numpy(), bias.detach().numpy()


class Net(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.convs = nn.ModuleDict()
        self(torch.zeros(2, features, 8, 8))  # makes the layers

    def forward(self, cells: torch.Tensor) -> dict[str, torch.Tensor]:
        return wire(_TorchLayers(self.convs), cells, self.classes)

    def add_to(self, graph: Graph, cells: str) -> dict[str, str]:
        return wire(_OnnxLayers(self.convs, graph), cells, self.classes)


class _TorchLayers:
    def __init__(self, convs: nn.ModuleDict) -> None:
        self._convs = convs

    def conv(
        self, name: str, x: Any, width: int, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        if name not in self._convs:
            self._convs[name] = Conv(x.shape[1], width, size, stride, relu)
        x = self._convs[name](x) if skip is None else self._convs[name](x) + skip
        return x.relu() if relu else x

    def double(self, x: Any, smooth: bool = False) -> Any:
        return functional.interpolate(x, scale_factor=2, mode="bilinear" if smooth else "nearest")

    def mean(self, x: Any) -> Any:
        return x.mean((2, 3), keepdim=True)


class _OnnxLayers:
    def __init__(self, convs: Any, graph: Graph) -> None:
        self._convs, self._graph = convs, graph

    def conv(
        self, name: str, x: Any, width: int, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        layer = self._convs[name]
        x = self._graph(
            "Conv", x, *layer.folded(), kernel_shape=[size] * 2, strides=[stride] * 2, pads=[layer.padding] * 4
        )
        x = x if skip is None else self._graph("Add", x, skip)
        return self._graph("Relu", x) if relu else x

    def double(self, x: Any, smooth: bool = False) -> Any:
        nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        how: dict[str, Any] = {"mode": "linear"} if smooth else nearest
        return self._graph("Resize", x, "", np.array([1.0, 1, 2, 2]), **how)

    def mean(self, x: Any) -> Any:
        return self._graph("GlobalAveragePool", x)
