"""One frame in, one label map out."""

import math
import os
import threading
import timeit
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from underfoot.errors import ModelError, UnderfootError
from underfoot.frames import Span
from underfoot.kernels.team import Team
from underfoot.limits import MAX_THREADS, MIN_SIDE, Kind
from underfoot.system.forks import abandon, renew_after_fork

from .extract import Features
from .file import Model, find_provider, load_model, open_session, parse_model
from .intake import Intake, Radiometric, stretched
from .paint.full_size import full_size
from .priors import prior_weights, reweighed
from .regions import describe_regions
from .result import Region, Result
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
        self.model = _on_provider(model, provider)
        self.threads = threads
        self.priors = dict(priors or {})
        self.provider = provider
        self.spec = self.model.spec
        self.classes = [entry.name for entry in self.spec.classes]
        self.intake = Intake(kind=self.spec.input, mapping=self.spec.mapping, declared=input, owner=self.model.name)
        self._weights = prior_weights(self.spec, priors) if priors else None
        self._team = Team(threads)
        self._extract = self.spec.extractor.build(self.spec.planes, self._team)
        self._buffers = threading.Lock()
        self._input = self.model.session.get_inputs()[0].name
        outputs = [entry.name for entry in self.model.session.get_outputs()]
        self._outputs = outputs[:1] + [name for name in outputs[1:] if name == "novelty"]
        self.tells_unfamiliar = "novelty" in self._outputs[1:]
        self._graph_is_shared = False
        self._compile()
        if threads > 1:
            self._share_a_slow_graph()
        renew_after_fork(self)

    def _compile(self) -> None:
        """Run every kernel now, so that the first real frame is as quick as any."""
        self(self.test_card())
        if self.intake.declared or self.spec.input == "thermal":  # such frames may come in either depth
            for depth in (np.uint8, np.uint16):
                stretched(np.zeros((MIN_SIDE, MIN_SIDE, 1), depth), (0.0, 1.0))

    def _share_a_slow_graph(self) -> None:
        """Let onnxruntime use the threads too, if the graph takes long enough to gain from them."""
        values = self.extract(self.test_card(480, 640)).values
        if min(timeit.repeat(lambda: self.scores(values), number=1, repeat=5)) > SHARED_GRAPH_S:
            session = open_session(self.model.data, self.threads, find_provider(self.provider))
            self.model = replace(self.model, session=session)
            self._graph_is_shared = True

    def after_fork(self) -> None:
        """Start afresh in a forked process, which has none of the parent's threads."""
        self._buffers = threading.Lock()
        self._team.renew()
        if self._graph_is_shared:
            abandon(self.model.session)

    def test_card(self, height: int = 64, width: int = 64) -> np.ndarray:
        """A frame that this model takes, with detail all over."""
        rows = min(height // 4, 48)
        columns = min(width // 4, 64)
        noise = np.random.default_rng(0).integers(0, 100, (rows, columns, self.spec.planes))
        blocks = noise + np.linspace(0, 150, rows)[:, None, None]
        if isinstance(self.spec.mapping, Radiometric):
            blocks = np.interp(blocks, (0, 255), self.spec.mapping.counts).clip(0, 65535)
        card = blocks.astype(np.uint16 if self.spec.input == "thermal" else np.uint8)
        return card[np.arange(height) * rows // height].take(np.arange(width) * columns // width, axis=1)

    def __call__(self, frame: np.ndarray) -> Result:
        """The frame's labels, at its own size."""
        return self.paint(self.classify(self.extract(frame)), frame.shape[:2])

    def extract(self, frame: np.ndarray, quality: int = 0, span: Span | None = None) -> Features:
        """The frame's features. Quality 0 is the best; each further level does less work, where the method can."""
        pixels = self.intake(frame, span)
        with self._buffers:
            return self._extract(pixels, quality)

    def classify(self, features: Features) -> Estimate:
        """The classes' memberships on a coarse grid, and how new the scene is."""
        outputs = self.scores(features.values)
        scores = outputs[0]
        novelty = float(outputs[1].flat[0]) if len(outputs) > 1 else -math.inf
        memberships = self.spec.painter.memberships(features, scores)
        return Estimate(memberships=memberships, features=features, scores=scores, novelty=novelty)

    def paint(self, estimate: Estimate, shape: tuple[int, ...], quality: int = 0) -> Result:
        """The result for a frame of this height and width. Each level of quality past 0 halves the map's sides."""
        grid = estimate.memberships
        if quality == 0:
            grid = self.spec.painter.sharpened(grid, estimate.features)
        height, width = (max(side >> quality, MIN_SIDE) for side in shape)
        labels, confidence = full_size(grid, height=height, width=width, team=self._team)
        if estimate.unfamiliar:
            confidence.fill(0)
        regions: tuple[Region, ...] = ()
        places = estimate.features.regions
        if places is not None:
            regions = describe_regions(places, estimate.scores, names=self.classes, shape=labels.shape)
        return Result(
            labels=labels,
            confidence=confidence,
            memberships=estimate.memberships.transpose(1, 2, 0),
            unfamiliar=estimate.unfamiliar,
            regions=regions,
        )

    def scores(self, values: np.ndarray) -> list[np.ndarray]:
        """The graph's outputs for any rows of features: memberships under the priors, then novelty if it has it."""
        wanted = (len(values), len(self.classes), *values.shape[2:])
        if not len(values):
            return [np.empty(wanted, np.float32)]
        try:
            outputs: list[np.ndarray] = self.model.session.run(self._outputs, {self._input: values})
        except Exception as error:  # onnxruntime's errors share no other base
            raise ModelError(f"{self.model.name}: the model's graph fails ({error}); export it again") from error
        # Kernels index by this shape, and a graph's declared shapes bind it to nothing.
        if getattr(outputs[0], "shape", None) != wanted or outputs[0].dtype != np.float32:
            raise ModelError(
                f"{self.model.name}: expected the graph to give float memberships of shape {wanted}; export it again"
            )
        if self._weights is not None:
            outputs[0] = reweighed(outputs[0], self._weights)
        return outputs


def _on_provider(model: str | os.PathLike[str] | Model, provider: str) -> Model:
    """The model, loaded for this provider unless it already is."""
    if not isinstance(model, Model):
        return load_model(model, provider=provider)
    if model.session.get_providers()[0] != find_provider(provider):
        return parse_model(model.name, model.data, provider=provider)
    return model
