"""What a wiring is: a network written once, and run on torch tensors, on NumPy arrays, or on an ONNX graph's names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Weights = dict[str, tuple[np.ndarray, np.ndarray]]  # each layer's kernel (out x in x rows x columns) and bias


class Layers(Protocol):
    """The layers that a wiring is made of."""

    def conv(
        self, name: str, x: Any, width: int, *, size: int = 1, stride: int = 1, skip: Any = None, relu: bool = True
    ) -> Any:
        """A convolution to `width` channels, to which `skip` is added before any ReLU.

        Its name must be its own, and no attribute of a torch module, as `half` is.
        """

    def double(self, x: Any, *, smooth: bool = False) -> Any:
        """Twice the rows and columns."""

    def unfold(self, x: Any) -> Any:
        """Twice the rows and columns. Each quarter of the channels goes to one of four cells, in reading order."""

    def mean(self, x: Any) -> Any:
        """The average over the whole frame, as one cell."""


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What a wiring gives."""

    logits: Any  # for each cell, straight from a convolution named "logits", or unfolded from it
    novelty: Any  # one value for the frame, straight from a convolution named "novelty"
    # Features at a half and a quarter of the grid's size, which learn to predict a teacher's.
    half: Any
    quarter: Any


Wiring = Callable[[Layers, Any, int], Outputs]  # of the layers, the grid of cells and the number of classes
