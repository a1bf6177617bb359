"""The outlines of whatever a frame shows, from Segment Anything (Kirillov and others, 2023). It names nothing."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from underfoot_export.training.shared.precision import in_quick_floats

from .pretrained import Sights, as_input, load_pretrained

TOKENS = 28  # along each side: two of SAM's windows, at a fifth of the work of its own 64
PROMPTS = 8  # points along each side
PROMPTS_AT_ONCE = 16  # more fall out of a CPU's cache
SIDE = 224  # of an outline, which is stretched to a square
LEAST_QUALITY = 0.75  # by SAM's own estimate
LEAST_STEADINESS = 0.8  # an outline's area at a stricter threshold, over that at a laxer one
SAME = 0.8  # of two outlines that overlap more, the better is kept
NO_OUTLINES = np.zeros((0, SIDE, SIDE), np.uint8)


class Outliner:
    def __init__(self, name: str) -> None:
        """`name` is a model on Hugging Face, or a folder."""
        self._model = _for_small_pictures(load_pretrained(name, family="SAM", kinds=("sam",)))
        self._sights = Sights(self._model, (PROMPTS, SIDE, LEAST_QUALITY, LEAST_STEADINESS, SAME))

    def outlines(self, frame: np.ndarray) -> np.ndarray:
        """Outlines x rows x columns, where one is inside. They may overlap, and need not cover the frame."""
        return np.unpackbits(self._sights.of(frame, self._look_at), 2)

    @torch.no_grad()
    def _look_at(self, frame: np.ndarray) -> np.ndarray:
        side = self._model.config.vision_config.image_size
        along = (torch.arange(PROMPTS) + 0.5) * side / PROMPTS
        points = torch.cartesian_prod(along, along)[None, :, None]
        with in_quick_floats():
            seen = self._model.get_image_embeddings(as_input(frame, (side, side)))
            answers = [
                self._model(image_embeddings=seen, input_points=some) for some in points.split(PROMPTS_AT_ONCE, 1)
            ]
        logits = torch.cat([answer.pred_masks[0].flatten(0, 1) for answer in answers]).float()
        quality = torch.cat([answer.iou_scores.flatten() for answer in answers])
        return np.packbits(_sound_outlines(logits, quality).numpy(), 2)


def _sound_outlines(logits: torch.Tensor, quality: torch.Tensor) -> torch.Tensor:
    """Those of the answers that are sure and sharp, each once."""
    steadiness = (logits > 1).sum((1, 2)) / ((logits > -1).sum((1, 2)) + 1)
    sound = (quality > LEAST_QUALITY) & (steadiness > LEAST_STEADINESS)
    best_first = logits[sound][quality[sound].argsort(descending=True, stable=True)]
    outlines = functional.interpolate(best_first[:, None], (SIDE, SIDE), mode="bilinear")[:, 0] > 0
    flat = outlines.flatten(1).float()
    shared = flat @ flat.T
    areas = shared.diagonal()
    overlaps = shared / (areas + areas[:, None] - shared)
    return outlines[~(overlaps.triu(1) > SAME).any(0)]


def _for_small_pictures(model: Any) -> Any:
    """The model cut down to the top left corner of its view, where it has always been given pictures with a margin."""
    config = model.config
    weights = model.state_dict()
    config.vision_config.image_size = TOKENS * config.vision_config.patch_size
    config.prompt_encoder_config.image_size = config.vision_config.image_size
    config.prompt_encoder_config.image_embedding_size = TOKENS
    small = type(model)(config)
    for name, wanted in small.state_dict().items():
        if name.endswith("pos_embed"):
            weights[name] = weights[name][:, :TOKENS, :TOKENS]
        elif "rel_pos" in name:  # by distance, with none in the middle
            first = (len(weights[name]) - len(wanted)) // 2
            weights[name] = weights[name][first : first + len(wanted)]
    small.load_state_dict(weights)
    return small.eval()
