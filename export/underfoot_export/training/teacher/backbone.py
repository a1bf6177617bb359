"""A DINOv2's tokens for a frame."""

from functools import partial

import numpy as np
import torch

from underfoot_export.training.shared.precision import quick_floats

from .pretrained import Sights, as_input, load_pretrained

FINE_TOKENS = 800  # for a frame whose edges the teacher has to find
COARSE_TOKENS = 400
# The layers that are read, as shares of the depth. The last knows best what a thing is, and an earlier one where.
DEPTHS = (2 / 3, 1)


class Backbone:
    def __init__(self, name: str) -> None:
        """`name` is a model on Hugging Face, or a folder."""
        self._model = load_pretrained(name, family="DINOv2", kinds=("dinov2", "dinov2_with_registers"))
        self._sights = {count: Sights(self._model, (count, DEPTHS)) for count in (FINE_TOKENS, COARSE_TOKENS)}
        self._model.to(quick_floats())

    def tokens(self, frame: np.ndarray, *, fine: bool) -> np.ndarray:
        """Rows x columns x features, for a frame of 8-bit levels."""
        count = FINE_TOKENS if fine else COARSE_TOKENS
        return self._sights[count].of(frame, partial(self._look_at, count=count))

    @torch.no_grad()
    def _look_at(self, frame: np.ndarray, count: int) -> np.ndarray:
        model = self._model
        height, width = frame.shape[:2]
        columns = int(np.clip(round((count * width / height) ** 0.5), 8, count // 8))
        rows = round(count / columns)
        side = model.config.patch_size
        planes = as_input(frame, (columns * side, rows * side)).to(model.dtype)
        layers = model(planes, output_hidden_states=True).hidden_states
        read = [layers[round(depth * model.config.num_hidden_layers)][0] for depth in DEPTHS]
        tokens = torch.cat([model.layernorm(layer) for layer in read], 1)
        # Those of the whole frame come first.
        return tokens[-rows * columns :].view(rows, columns, -1).half().numpy()
