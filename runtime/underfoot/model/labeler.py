"""One frame in, one label map out."""

import math
import os
import threading
import timeit
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from underfoot.errors import UnderfootError
from underfoot.frames import MIN_SIDE, Kind, Span
from underfoot.kernels.team import MAX_THREADS, Team
from underfoot.system.forks import abandon, renew_after_fork

from .extract import Features
from .file import Model, find_provider, load_model, open_session, parse_model
from .intake import Intake, Radiometric, stretched
from .paint.fill import describe_regions
from .paint.full_size import full_size
from .priors import prior_weights, reweighed
from .result import Result
from .shipped import DEFAULT_MODELS

SHARED_GRAPH_S = 0.0005  # a quicker graph loses more to waking threads than it gains


@dataclass(frozen=True, slots=True)
class Estimate:
    """A frame that is classified but not yet painted."""

    memberships: np.ndarray  # classes x rows x columns
    features: Features
    scores: np.ndarray  # as the graph gave them, under any priors
    novelty: float  # positive if the scene is unlike the training data

    @property
    def unfamiliar(self) -> bool:
        return self.novelty > 0


class Labeler:
    """Labels frames with one model. No frame influences another, and threads may share one."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_MODELS["colour"],
        threads: int = 1,
        *,
        input: Kind | None = None,
        priors: Mapping[str, float] | None = None,
        provider: str = "cpu",
    ) -> None:
        """`input` declares what the frames are. `priors` gives classes other shares than they had in training."""
        if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
            raise UnderfootError(f"expected threads to be 1 to {MAX_THREADS}, found {threads!r}")
        self.model = model if isinstance(model, Model) else load_model(model, provider=provider)
        if self.model.session.get_providers()[0] != find_provider(provider):
            self.model = parse_model(self.model.name, self.model.data, provider=provider)
        self.threads = threads
        self.priors = dict(priors or {})
        self.provider = provider
        self.spec = self.model.spec
        self.classes = [entry.name for entry in self.spec.classes]
        self.intake = Intake(self.spec.input, self.spec.mapping, input, self.model.name)
        self._weights = prior_weights(self.spec, priors) if priors else None
        self._team = Team(threads)
        self._extract = self.spec.extractor.build(self.spec.planes, self._team)
        self._buffers = threading.Lock()
        self._input = self.model.session.get_inputs()[0].name
        outputs = [entry.name for entry in self.model.session.get_outputs()]
        self._outputs = outputs[:1] + [name for name in outputs[1:] if name == "novelty"]
        self.tells_unfamiliar = "novelty" in self._outputs[1:]
        self._graph_is_shared = False
        # Compile now, so that the first real frame is as quick as any.
        self(self.test_card())
        if threads > 1:
            values = self.extract(self.test_card(480, 640)).values
            if min(timeit.repeat(lambda: self.scores(values), number=1, repeat=5)) > SHARED_GRAPH_S:
                session = open_session(self.model.data, threads, find_provider(provider))
                self.model = replace(self.model, session=session)
                self._graph_is_shared = True
        renew_after_fork(self)
        if input or self.spec.input == "thermal":  # such frames may come in either depth
            for depth in (np.uint8, np.uint16):
                stretched(np.zeros((MIN_SIDE, MIN_SIDE, 1), depth), (0.0, 1.0))

    def after_fork(self) -> None:
        self._buffers = threading.Lock()
        self._team.renew()
        if self._graph_is_shared:
            abandon(self.model.session)

    def test_card(self, height: int = 64, width: int = 64) -> np.ndarray:
        """A frame that this model takes, with detail all over."""
        shape = min(height // 4, 48), min(width // 4, 64), self.spec.planes
        blocks = np.random.default_rng(0).integers(0, 100, shape) + np.linspace(0, 150, shape[0])[:, None, None]
        if isinstance(self.spec.mapping, Radiometric):
            blocks = np.interp(blocks, (0, 255), self.spec.mapping.counts).clip(0, 65535)
        card = blocks.astype(np.uint16 if self.spec.input == "thermal" else np.uint8)
        return card[np.arange(height) * shape[0] // height].take(np.arange(width) * shape[1] // width, 1)

    def __call__(self, frame: np.ndarray) -> Result:
        return self.paint(self.classify(self.extract(frame)), frame.shape[:2])

    def extract(self, frame: np.ndarray, quality: int = 0, span: Span | None = None) -> Features:
        """Quality 0 is the best; each further level does less work, where the method can."""
        pixels = self.intake(frame, span)
        with self._buffers:
            return self._extract(pixels, quality)

    def classify(self, features: Features) -> Estimate:
        scores, *novelty = self.scores(features.values)
        memberships = self.spec.painter.memberships(features, scores)
        return Estimate(memberships, features, scores, float(novelty[0].flat[0]) if novelty else -math.inf)

    def paint(self, estimate: Estimate, shape: tuple[int, ...], quality: int = 0) -> Result:
        """Each level of quality past 0 halves the map's sides."""
        grid = estimate.memberships if quality else self.spec.painter.sharpened(estimate.memberships, estimate.features)
        height, width = (max(side >> quality, MIN_SIDE) for side in shape)
        labels, confidence = full_size(grid, height, width, self._team)
        if estimate.unfamiliar:
            confidence.fill(0)
        places = estimate.features.regions
        regions = () if places is None else describe_regions(places, estimate.scores, self.classes, labels.shape)
        return Result(labels, confidence, estimate.memberships.transpose(1, 2, 0), estimate.unfamiliar, regions)

    def scores(self, values: np.ndarray) -> list[np.ndarray]:
        """The graph's outputs for any rows of features: memberships under the priors, then novelty if it has it."""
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
        return outputs if self._weights is None else [reweighed(outputs[0], self._weights), *outputs[1:]]
