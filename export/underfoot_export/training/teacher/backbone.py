"""A DINOv2's tokens for a frame. They are kept on disk, so that no frame is ever shown to it twice."""

import hashlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from underfoot import UnderfootError
from underfoot.system.files import cache_home, check_space, whole_file
from underfoot_export.training.shared.precision import quick_floats

TOKENS = 800  # for each frame
KINDS = ("dinov2", "dinov2_with_registers")
MEAN_LEVEL = 115.0
LEVEL_DEVIATION = 58.0


class Backbone:
    def __init__(self, name: str) -> None:
        """`name` is a model on Hugging Face, or a folder."""
        self._model = _loaded(name)
        self.folder = cache_home() / "underfoot" / "teacher" / _weights_digest(self._model)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._model.to(quick_floats())

    def tokens(self, frame: np.ndarray) -> torch.Tensor:
        """Rows x columns x features, for a frame of 8-bit levels."""
        picture = self._picture(frame)
        digest = hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).hexdigest()
        path = self.folder / f"{digest[:24]}.npy"
        try:
            tokens = np.load(path)
        except (OSError, ValueError, EOFError):  # not there yet, or cut short by a power cut
            tokens = self._look_at(picture)
            self._keep(tokens, path)
        return torch.from_numpy(tokens).float()

    def _picture(self, frame: np.ndarray) -> np.ndarray:
        """The frame in RGB, at a whole number of tokens each way."""
        height, width = frame.shape[:2]
        columns = int(np.clip(round((TOKENS * width / height) ** 0.5), 8, TOKENS // 8))
        rows = round(TOKENS / columns)
        side = self._model.config.patch_size
        interpolation = cv2.INTER_AREA if width > columns * side else cv2.INTER_CUBIC
        picture = cv2.resize(frame, (columns * side, rows * side), interpolation=interpolation)
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.ndim == 2 else cv2.COLOR_BGR2RGB)

    @torch.no_grad()
    def _look_at(self, picture: np.ndarray) -> np.ndarray:
        rows, columns = (side // self._model.config.patch_size for side in picture.shape[:2])
        planes = (torch.from_numpy(picture).permute(2, 0, 1)[None] - MEAN_LEVEL) / LEVEL_DEVIATION
        tokens = self._model(planes.to(self._model.dtype)).last_hidden_state[0]
        # Those of the whole frame come first.
        return tokens[-rows * columns :].view(rows, columns, -1).half().numpy()

    def _keep(self, tokens: np.ndarray, path: Path) -> None:
        check_space(self.folder)
        with whole_file(path) as partial:
            np.save(partial, tokens)


def _loaded(name: str) -> Any:
    from transformers import AutoConfig, AutoModel

    try:
        kind = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in KINDS:
            raise ValueError(f"it is a {kind}")
        return AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False).float().eval()
    except (OSError, ValueError, RuntimeError) as error:
        raise UnderfootError(
            f"{name}: expected a DINOv2 model's name or folder ({str(error).splitlines()[0]})"
        ) from None


def _weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weights in model.state_dict().values():
        digest.update(weights.numpy().tobytes())
    return digest.hexdigest()[:16]
