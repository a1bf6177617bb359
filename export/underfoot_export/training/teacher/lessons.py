"""What the teacher makes of a frame: labels, its opinion of each token, and features for the small net to predict."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from underfoot.classes import UNKNOWN
from underfoot_export.augment.roles import with_role
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.formats.base import Labels
from underfoot_export.training.shared.workers import forked

from .backbone import Backbone
from .filling import labels_from, left_out, tightened
from .head import fitted_head
from .outliner import NO_OUTLINES, Outliner
from .pretrained import sights_folder

log = logging.getLogger(__name__)

HINTS = 48  # principal components of the tokens
LABELLED_TOKENS = 250_000  # at most, which the head learns from
ANY_TOKENS = 60_000  # at most, which give the principal components
OUTLINED = 0.2  # a frame with more of it labelled has outlines, not strokes
SOME_GROUND = 0.08  # of a frame
LEAST_FOR_A_WORKER = 50  # frames
Made = TypeVar("Made")


class Taught(NamedTuple):
    frame: np.ndarray
    labels: np.ndarray  # its own exact ones, and the teacher's elsewhere
    lesson: np.ndarray  # the hints and then an opinion of each class, x rows x columns


class Teacher:
    def __init__(self, name: str, dataset: Dataset, *, outliner: str | None, seed: int) -> None:
        """It looks at every frame, and learns the dataset's classes from a sample of their tokens."""
        self._dataset = dataset
        self._weights = dataset.weights
        self._ground = with_role(dataset.table.classes, "drivable")
        self._seed = seed
        self._backbone = Backbone(name)
        self._outliner = Outliner(outliner) if outliner else None
        log.info("What the teacher sees is kept in %s.", sights_folder())
        for sample, (frame, labels) in zip(dataset.samples, dataset.frames("Asking the teacher"), strict=True):
            self._look_at(frame, labels, sample.origin.labels)  # here, so that no worker has to run a large network

        samples = zip(*self._of_each_frame(self._sample, "Learning the classes"), strict=True)
        some, labelled, truths = (torch.from_numpy(np.concatenate(part)) for part in samples)
        self._mean = some.float().mean(0)
        self._projection = _projection(some.float())
        torch.manual_seed(seed)
        self._head = fitted_head(labelled, truths, classes=len(dataset.table.classes))

    def taught_frames(self) -> Iterator[Taught]:
        return self._of_each_frame(self._taught, "Labelling the rest")

    def _of_each_frame(self, work: Callable[[int], Made], activity: str) -> Iterator[Made]:
        indices = range(len(self._dataset.samples))
        made = forked(work, indices, least_each=LEAST_FOR_A_WORKER)
        return iter(tqdm(made, activity, len(indices), unit=" frames", mininterval=1))

    def _look_at(self, frame: np.ndarray, labels: np.ndarray, kind: Labels) -> tuple[np.ndarray, np.ndarray]:
        """The frame's tokens and its outlines. Those are slow, and matter most where the ground ends."""
        tokens = self._backbone.tokens(frame, fine=kind != "exact")
        lacks_ground = kind == "rough" and self._ground.any() and self._ground[labels].mean() < SOME_GROUND
        if self._outliner is None or kind == "exact" or lacks_ground:
            return tokens, NO_OUTLINES
        return tokens, self._outliner.outlines(frame)

    def _sample(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some of a frame's tokens, and some labelled ones with their labels. It gives its weight's worth."""
        sample = self._dataset.samples[index]
        frame, labels = self._dataset.read(sample)
        grid, outlines = self._look_at(frame, labels, sample.origin.labels)
        if sample.origin.labels == "rough":
            labels = tightened(labels, frame, outlines, classes=len(self._dataset.table.classes))
        truths = _shrunk(labels, grid.shape[1::-1]).ravel()
        tokens = grid.reshape(len(truths), -1)
        rng = np.random.default_rng([self._seed, index])
        some = _some_of(np.arange(len(tokens)), self._weights[index] * ANY_TOKENS, rng)
        labelled = _some_of(np.flatnonzero(truths != UNKNOWN), self._weights[index] * LABELLED_TOKENS, rng)
        return tokens[some], tokens[labelled], truths[labelled]

    @torch.no_grad()
    def _taught(self, index: int) -> Taught:
        sample = self._dataset.samples[index]
        kind = sample.origin.labels
        frame, own = self._dataset.read(sample)
        grid, outlines = self._look_at(frame, own, kind)
        tokens = torch.from_numpy(grid).float()
        hints = (tokens - self._mean) @ self._projection
        lesson = torch.cat([hints, functional.softmax(self._head(tokens), 2)], 2).permute(2, 0, 1).half().numpy()
        opinions = lesson[HINTS:]
        labels = _merged(own, labels_from(opinions, frame, outlines), kind)
        # Opinions smooth over mistakes in exact labels. Elsewhere they count only where they were not overruled.
        size = grid.shape[1::-1]
        is_exact = (_shrunk(own, size) != UNKNOWN) & (kind == "exact")
        opinions *= is_exact | (_shrunk(labels, size) == opinions.argmax(0))
        return Taught(frame, labels, lesson)


def _merged(own: np.ndarray, taught: np.ndarray, kind: Labels) -> np.ndarray:
    if kind == "rough":
        return np.where(left_out(own), np.uint8(UNKNOWN), taught)
    is_open = own == UNKNOWN
    if is_open.mean() < 1 - OUTLINED:  # whoever outlined a class, such as the road, would not have left more of it
        is_open &= np.bincount(own.ravel(), minlength=256)[taught] == 0
    return np.where(is_open, taught, own)


def _shrunk(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _some_of(indices: np.ndarray, count: float, rng: np.random.Generator) -> np.ndarray:
    """`count` of them on average, at random, or all if they are fewer."""
    return rng.permutation(indices)[: int(count + rng.random())]


def _projection(tokens: torch.Tensor) -> torch.Tensor:
    """The matrix from tokens to their principal components."""
    variances, axes = torch.linalg.eigh(torch.cov(tokens.T))
    # Halfway to whitening: the first components matter most, but must not drown the rest.
    scales = variances[-HINTS:].clamp_min(1e-6) ** -0.25
    return axes[:, -HINTS:] * scales / (variances[-HINTS:] * scales**2).mean().sqrt()
