"""Any ONNX segmentation network as a function from a frame to labels, to race and score beside our models.

The network takes one picture of three channels, first or last. Its first output is either scores, with their
channels in the same place, or a map of labels. A file beside it, with the same name and the suffix .toml, may
set the fields of `Settings`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import cv2
import msgspec
import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.model.file import open_session

INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
MOST_CHANNELS = 128  # in one array of OpenCV's


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """What an ONNX file does not say about its network. The defaults are torchvision's."""

    size: tuple[int, int] | None = None  # the input's width and height, if the graph leaves them open
    order: Literal["rgb", "bgr"] = "rgb"
    # Of levels from 0 to 255, in the order of the input's channels. An input of bytes is not normalised.
    mean: tuple[float, float, float] = (123.675, 116.28, 103.53)
    std: tuple[float, float, float] = (58.395, 57.12, 57.375)
    # The dataset's name for each of the network's classes, or "" for none. By default, the dataset's own order.
    classes: list[str] | None = None


class Network:
    """A rival, run as a careful user would: on one thread, with its buffers kept, and its argmax on a small map."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._settings_path = path.with_suffix(".toml")
        self._settings = _read_settings(self._settings_path)
        try:
            self.session = open_session(path.read_bytes())
        except Exception as error:  # onnxruntime's errors share no other base
            raise UnderfootError(f"{path}: expected an ONNX network in one file ({error}); export it again") from None
        self._read_input()

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """The network's own labels, at the frame's size."""
        self._fill_input(self._shrunk(frame))
        try:
            output = self.session.run(None, {self._input_name: self._input})[0]
        except Exception as error:
            raise UnderfootError(f"{self._path}: it does not run ({error}); check {self._settings_path}") from None
        return cv2.resize(self._labels(output), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def dataset_labels(self, names: Sequence[str]) -> np.ndarray:
        """A table from each of the network's labels to its place among these classes, or to UNKNOWN."""
        table = np.full(256, UNKNOWN, np.uint8)
        for label, name in enumerate(self._settings.classes or names):
            if name in names:
                table[label] = names.index(name)
            elif name:
                raise UnderfootError(
                    f'{self._settings_path}: expected each class to be "" or one of {", ".join(names)}, found {name}'
                )
        return table

    def _read_input(self) -> None:
        inputs = self.session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 4 or 3 not in (shape[1], shape[3]) or inputs[0].type not in INPUT_TYPES:
            found = ", ".join(f"{entry.type} {entry.shape}" for entry in inputs)
            raise UnderfootError(f"{self._path}: expected one input of shape 1x3xHxW or 1xHxWx3, found {found}")
        self._input_name = inputs[0].name
        self._channels_first = shape[1] == 3
        height, width = shape[2:] if self._channels_first else shape[1:3]
        if not (isinstance(width, int) and isinstance(height, int)):
            if not self._settings.size:
                raise UnderfootError(
                    f"{self._path}: its input has no set size; write `size = [width, height]` in {self._settings_path}"
                )
            width, height = self._settings.size
        self._size = (width, height)
        shape = (1, 3, height, width) if self._channels_first else (1, height, width, 3)
        self._input = np.empty(shape, INPUT_TYPES[inputs[0].type])
        self._planes = self._input[0] if self._channels_first else self._input[0].transpose(2, 0, 1)

    def _shrunk(self, frame: np.ndarray) -> np.ndarray:
        if frame.ndim == 2:
            frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
        width, height = self._size
        if frame.shape[1] > 2 * width:  # in two steps, or fine texture would alias
            frame = cv2.resize(frame, (2 * width, 2 * height))
        return cv2.resize(frame, self._size)

    def _fill_input(self, bgr: np.ndarray) -> None:
        planes = bgr.transpose(2, 0, 1)
        self._planes[:] = planes[::-1] if self._settings.order == "rgb" else planes
        if self._input.dtype != np.uint8:
            for plane, mean, std in zip(self._planes, self._settings.mean, self._settings.std, strict=True):
                plane -= mean
                plane *= 1 / std

    def _labels(self, output: np.ndarray) -> np.ndarray:
        if output.dtype.kind in "iu" and output.squeeze().ndim == 2:
            return output.squeeze().astype(np.uint8)
        if output.ndim != 4:
            raise UnderfootError(
                f"{self._path}: expected scores of four dimensions or a map of labels, found shape {output.shape}"
            )
        scores = output[0].transpose(1, 2, 0) if self._channels_first else output[0]
        scores = np.ascontiguousarray(scores, np.float32)
        width, height = self._size
        if scores.shape[1] < width // 2:  # a coarser map would lose accuracy at every edge
            scores = _enlarged(scores, (width // 2, height // 2))
        return scores.argmax(axis=2).astype(np.uint8)


def _enlarged(scores: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if scores.shape[2] > MOST_CHANNELS:
        return np.dstack([_enlarged(half, size) for half in np.array_split(scores, 2, axis=2)])
    return np.atleast_3d(cv2.resize(scores, size))


def _read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Settings)
    except msgspec.DecodeError as error:
        raise UnderfootError(f"{path}: {error}; its keys are {', '.join(Settings.__struct_fields__)}") from None
