"""What a large pretrained network sees in each training frame. It looks once; views then carry its lessons along."""

import tempfile
from collections.abc import Sequence
from typing import IO, Any

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot_export.augment.scene import Scene
from underfoot_export.data.scratch import scratch_folder

from .optimise import label_loss, rate_factor

TOKENS = 690  # for each frame
HINTS = 48  # principal components of the tokens, which the small net must predict
HEAD_STEPS = 1500
HEAD_BATCH = 1024
HEAD_RATE = 2e-3


def lessons(name: str, scenes: Sequence[Scene], class_weights: torch.Tensor) -> torch.Tensor:
    """The lessons of the teacher with this name: frames x (hints, then an opinion of each class) x rows x columns."""
    height, width = scenes[0].labels.shape
    columns = max(1, round((TOKENS * width / height) ** 0.5))
    rows = max(1, round(TOKENS / columns))
    truths = [cv2.resize(truth, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT) for _, truth in scenes]
    labels = torch.from_numpy(np.ravel(truths))
    # A frame's tokens take a megabyte or more, so they wait on disk.
    with tempfile.TemporaryFile(dir=scratch_folder()) as file:
        _write_tokens(file, _backbone(name), scenes, grid=(columns, rows))
        tokens = torch.from_numpy(np.memmap(file, np.float32, mode="r+")).view(len(labels), -1)
        taught = torch.cat([_hints(tokens), _opinions(tokens, labels, class_weights)], 1)
    return taught.view(len(scenes), rows, columns, -1).permute(0, 3, 1, 2).contiguous()


def _backbone(name: str) -> Any:
    from transformers import Dinov2Model

    try:
        return Dinov2Model.from_pretrained(name, use_safetensors=True).float().eval()
    except (OSError, ValueError, RuntimeError) as error:
        raise UnderfootError(
            f"{name}: expected a DINOv2 model's name or folder ({str(error).splitlines()[0]})"
        ) from None


@torch.no_grad()
def _write_tokens(file: IO[bytes], backbone: Any, scenes: Sequence[Scene], *, grid: tuple[int, int]) -> None:
    size = [side * backbone.config.patch_size for side in grid]
    for frame, _ in tqdm(scenes, "Asking the teacher", unit=" frames", mininterval=1):
        rgb = torch.from_numpy(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)).flip(2).permute(2, 0, 1)
        tokens = backbone((rgb[None] - 115.0) / 58).last_hidden_state[0, 1:]  # the first is of the whole frame
        file.write(tokens.numpy().tobytes())
    file.flush()


def _hints(tokens: torch.Tensor) -> torch.Tensor:
    """The tokens' principal components."""
    variances, axes = torch.linalg.eigh(torch.cov(tokens[::3].T))
    # Halfway to whitening: the first components matter most, but must not drown the rest.
    scales = variances[-HINTS:].clamp_min(1e-6) ** -0.25
    projection = axes[:, -HINTS:] * scales / (variances[-HINTS:] * scales**2).mean().sqrt()
    return tokens @ projection - tokens.mean(0) @ projection


def _opinions(tokens: torch.Tensor, labels: torch.Tensor, class_weights: torch.Tensor) -> torch.Tensor:
    """Each token's shares of the classes, from a head too small to learn the labels' mistakes by heart."""
    head = nn.Sequential(
        nn.Dropout(0.2), nn.Linear(tokens.shape[1], 256), nn.GELU(), nn.Linear(256, len(class_weights))
    )
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    labelled = (labels != UNKNOWN).nonzero()[:, 0]
    steps = HEAD_STEPS if len(labelled) else 0
    for step in range(steps):
        chosen = labelled[torch.randint(len(labelled), (HEAD_BATCH,))]
        optimiser.param_groups[0]["lr"] = HEAD_RATE * rate_factor(step, HEAD_STEPS)
        optimiser.zero_grad()
        label_loss(head(tokens[chosen]), labels[chosen], class_weights).backward()
        optimiser.step()
    with torch.no_grad():
        return functional.softmax(torch.cat([head.eval()(part) for part in tokens.split(50_000)]), 1)
