"""Pretrained networks, and a store on disk of what they saw, so that no frame is ever shown to one twice."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from underfoot import UnderfootError
from underfoot.system.files import cache_home, check_space, whole_file

MEAN_LEVEL = 115.0
LEVEL_DEVIATION = 58.0


def load_pretrained(name: str, *, family: str, kinds: Sequence[str]) -> Any:
    """The model of this name on Hugging Face, or in this folder. `kinds` are the family's model types."""
    from transformers import AutoConfig, AutoModel

    try:
        kind = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in kinds:
            raise ValueError(f"it is a {kind}")
        return AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False).float().eval()
    except (OSError, ValueError, RuntimeError) as error:
        raise UnderfootError(
            f"{name}: expected a {family} model's name or folder ({str(error).splitlines()[0]})"
        ) from None


def as_input(frame: np.ndarray, size: tuple[int, int]) -> torch.Tensor:
    """A frame of 8-bit levels at this width and height, as such networks take it."""
    picture = cv2.resize(frame, size, interpolation=cv2.INTER_AREA if frame.shape[1] > size[0] else cv2.INTER_CUBIC)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.ndim == 2 else cv2.COLOR_BGR2RGB)
    return (torch.from_numpy(picture).permute(2, 0, 1)[None] - MEAN_LEVEL) / LEVEL_DEVIATION


def sights_folder() -> Path:
    return cache_home() / "underfoot" / "teacher"


class Sights:
    """One network's array for each frame."""

    def __init__(self, model: torch.nn.Module, settings: object) -> None:
        """`settings` are whatever else the arrays depend on."""
        digest = hashlib.sha256(repr(settings).encode())
        for weights in model.state_dict().values():
            digest.update(weights.numpy().tobytes())
        self._folder = sights_folder() / digest.hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    def of(self, frame: np.ndarray, look_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        digest = hashlib.sha256(repr(frame.shape).encode() + frame.tobytes()).hexdigest()
        path = self._folder / f"{digest[:24]}.npy"
        try:
            sight: np.ndarray = np.load(path)
        except (OSError, ValueError, EOFError):  # not there yet, or cut short by a power cut
            sight = look_at(frame)
            check_space(self._folder)
            with whole_file(path) as partial:
                np.save(partial, sight)
        return sight
