"""The net in torch, for training it from nothing."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from .architectures import ARCHITECTURES
from .wiring import Outputs, Weights


class Conv(nn.Module):
    """A convolution. Batch normalisation follows each that feeds a ReLU, and folds into it on export."""

    def __init__(self, inputs: int, width: int, *, size: int, stride: int, normalised: bool) -> None:
        super().__init__()
        self.shape = width, size, size, inputs
        self.stride = stride
        self.padding = (size - 1) // 2
        # A matrix, as Muon wants; in this order it is also a channels-last kernel.
        self.weight = nn.Parameter(torch.randn(width, size * size * inputs) / (size * inputs**0.5))
        self.norm = nn.BatchNorm2d(width) if normalised else None
        self.bias = None if normalised else nn.Parameter(torch.zeros(width))

    def kernel(self) -> torch.Tensor:
        return self.weight.view(self.shape).permute(0, 3, 1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.conv2d(x, self.kernel(), self.bias, stride=self.stride, padding=self.padding)
        return self.norm(x) if self.norm else x

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """The kernel and the bias, with any normalisation folded in."""
        kernel = self.kernel()
        bias: torch.Tensor | None = self.bias
        if self.norm:
            assert self.norm.running_var is not None and self.norm.running_mean is not None
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            kernel = kernel * gain[:, None, None, None]
            bias = self.norm.bias - self.norm.running_mean * gain
        assert bias is not None
        return kernel.detach().numpy(), bias.detach().numpy()


class TorchNet(nn.Module):
    def __init__(self, architecture: str, features: int, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.classes = classes
        self.convs = nn.ModuleDict()
        outputs = self(torch.zeros(2, features, 32, 32))  # makes the layers
        self.half_width = outputs.half.shape[1]
        self.quarter_width = outputs.quarter.shape[1]

    def forward(self, cells: torch.Tensor) -> Outputs:
        return ARCHITECTURES[self.architecture](_TorchLayers(self.convs), cells, self.classes)

    @torch.no_grad()
    def raw(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.eval()
        logits = []
        novelty = []
        for part in torch.from_numpy(cells).split(64):
            outputs = self(part)
            logits.append(outputs.logits)
            novelty.append(outputs.novelty)
        return torch.cat(logits).numpy(), torch.cat(novelty).numpy().ravel()

    def weights(self) -> Weights:
        convs: Any = self.convs
        return {name: conv.folded() for name, conv in convs.items()}


class _TorchLayers:
    def __init__(self, convs: nn.ModuleDict) -> None:
        self._convs = convs

    def conv(
        self, name: str, x: Any, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        if name not in self._convs:
            self._convs[name] = Conv(x.shape[1], width, size=size, stride=stride, normalised=relu)
        x = self._convs[name](x)
        if skip is not None:
            x = x + skip
        return x.relu() if relu else x

    def double(self, x: Any, *, smooth: bool = False) -> Any:
        return functional.interpolate(x, scale_factor=2, mode="bilinear" if smooth else "nearest")

    def unfold(self, x: Any) -> Any:
        count, _, rows, columns = x.shape
        quarters = x.permute(0, 2, 3, 1).reshape(count, rows, columns, 2, -1)
        return quarters.transpose(2, 3).reshape(count, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)

    def mean(self, x: Any) -> Any:
        return x.mean((2, 3), keepdim=True)
