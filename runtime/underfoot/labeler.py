"""One frame in, one label map out."""

import os
import threading
from dataclasses import dataclass

import numpy as np

from .errors import KindError, UnderfootError
from .extract import Features
from .frames import MIN_SIDE, Kind, checked, kind_of
from .model_file import Model, load_model
from .paint.full_size import full_size
from .team import Team

DEFAULT_MODELS: dict[Kind, str] = {"colour": "offroad", "grey": "offroad-mono"}
MAX_THREADS = 64


@dataclass(frozen=True, slots=True)
class Result:
    labels: np.ndarray  # HxW uint8: an index into the classes, or 255 for unknown
    confidence: np.ndarray  # HxW uint8, where 255 is certain
    memberships: np.ndarray  # rows x columns x classes float32, on a coarse grid over the whole frame
    unfamiliar: bool = False  # the scene is unlike the training data; confidence is then zero


@dataclass(frozen=True, slots=True)
class Estimate:
    """A frame that is classified but not yet painted."""

    memberships: np.ndarray  # classes x rows x columns
    features: Features
    unfamiliar: bool


class Labeler:
    """Labels frames with one model. No frame influences another, and threads may share one."""

    def __init__(self, model: str | os.PathLike[str] | Model = DEFAULT_MODELS["colour"], threads: int = 1) -> None:
        if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
            raise UnderfootError(f"expected threads to be 1 to {MAX_THREADS}, found {threads!r}")
        self.model = model if isinstance(model, Model) else load_model(model, threads)
        self.spec = self.model.spec
        self.classes = [entry.name for entry in self.spec.classes]
        self._team = Team(threads)
        self._extract = self.spec.extractor.build(self.spec.planes, self._team)
        self._buffers = threading.Lock()
        self._input = self.model.session.get_inputs()[0].name
        outputs = [entry.name for entry in self.model.session.get_outputs()]
        self._outputs = outputs[:1] + [name for name in outputs[1:] if name == "novelty"]
        # Compile now, so that the first real frame is as quick as any.
        self(np.random.default_rng(0).integers(0, 256, (64, 64, self.spec.planes), np.uint8))

    def __call__(self, frame: np.ndarray) -> Result:
        return self.paint(self.classify(self.extract(frame)), frame.shape[:2])

    def extract(self, frame: np.ndarray, quality: int = 0) -> Features:
        """Quality 0 is the best; each further level does less work, where the method can."""
        pixels = checked(frame)
        self._check_kind(kind_of(pixels))
        with self._buffers:
            return self._extract(pixels, quality)

    def classify(self, features: Features) -> Estimate:
        scores, *novelty = self._run_graph(features.values)
        memberships = self.spec.painter.memberships(features, scores)
        return Estimate(memberships, features, bool(novelty and novelty[0].flat[0] > 0))

    def paint(self, estimate: Estimate, shape: tuple[int, ...], quality: int = 0) -> Result:
        """Each level of quality past 0 halves the map's sides."""
        grid = estimate.memberships if quality else self.spec.painter.sharpened(estimate.memberships, estimate.features)
        height, width = (max(side >> quality, MIN_SIDE) for side in shape)
        labels, confidence = full_size(grid, height, width, self._team)
        if estimate.unfamiliar:
            confidence.fill(0)
        return Result(labels, confidence, estimate.memberships.transpose(1, 2, 0), estimate.unfamiliar)

    def _run_graph(self, values: np.ndarray) -> list[np.ndarray]:
        wanted = (len(values), len(self.classes), *values.shape[2:])
        if not len(values):
            return [np.empty(wanted, np.float32)]
        try:
            outputs: list[np.ndarray] = self.model.session.run(self._outputs, {self._input: values})
        except Exception as error:  # onnxruntime's errors share no other base
            raise UnderfootError(f"{self.model.name}: the model's graph fails ({error}); export it again") from None
        # Kernels index by this shape, and a graph's declared shapes bind it to nothing.
        if getattr(outputs[0], "shape", None) != wanted or outputs[0].dtype != np.float32:
            raise UnderfootError(
                f"{self.model.name}: expected the graph to give float memberships of shape {wanted}; export it again"
            )
        return outputs

    def _check_kind(self, kind: Kind) -> None:
        if kind != self.spec.input and (kind, self.spec.input) != ("colour", "grey"):
            remedy = (
                f"use the model {DEFAULT_MODELS[kind]}"
                if kind in DEFAULT_MODELS
                else "no shipped model reads 16-bit frames"
            )
            raise KindError(
                f"{self.model.name} was trained for {self.spec.input} frames, found a {kind} frame; {remedy}"
            )
