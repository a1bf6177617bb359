"""What the teacher makes of a frame: its opinion of each token, and features for the small net to predict."""

import logging

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from underfoot.classes import UNKNOWN
from underfoot_export.data.dataset import Dataset
from underfoot_export.training.shared.balance import class_weights
from underfoot_export.training.shared.optimise import label_loss, rate_factor

from .backbone import Backbone
from .filling import tightened

log = logging.getLogger(__name__)

HINTS = 48  # principal components of the tokens
LABELLED_TOKENS = 250_000  # at most, which the head learns from
ANY_TOKENS = 60_000  # at most, which give the principal components
BALANCE = 0.3
HEAD_WIDTH = 256
HEAD_STEPS = 1500
HEAD_BATCH = 1024
HEAD_RATE = 2e-3


class Teacher:
    def __init__(self, name: str, dataset: Dataset, *, seed: int) -> None:
        """It looks at every frame, and learns the dataset's classes from a sample of their tokens."""
        self._backbone = Backbone(name)
        log.info("What the teacher sees is kept in %s.", self._backbone.folder)
        torch.manual_seed(seed)
        some, labelled, labels = self._sample(dataset)
        self._mean = some.mean(0)
        self._projection = _projection(some)
        self._head = _fitted_head(labelled, labels, classes=len(dataset.table.classes))

    @torch.no_grad()
    def lesson(self, frame: np.ndarray) -> np.ndarray:
        """The hints and then an opinion of each class, x rows x columns."""
        tokens = self._backbone.tokens(frame)
        hints = (tokens - self._mean) @ self._projection
        opinions = functional.softmax(self._head(tokens), 2)
        return torch.cat([hints, opinions], 2).permute(2, 0, 1).half().numpy()

    def _sample(self, dataset: Dataset) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Some tokens from anywhere, and some labelled ones with their labels. Each frame gives its weight's worth."""
        some = []
        labelled = []
        labels = []
        frames = dataset.frames("Asking the teacher")
        for sample, weight, (frame, truth) in zip(dataset.samples, dataset.weights, frames, strict=True):
            grid = self._backbone.tokens(frame)
            if sample.origin.labels == "rough":
                truth = tightened(truth, frame, classes=len(dataset.table.classes))
            truth = cv2.resize(truth, (grid.shape[1], grid.shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
            truths = torch.from_numpy(truth).flatten()
            tokens = grid.flatten(0, 1)
            some.append(tokens[_some_of(torch.arange(len(tokens)), weight * ANY_TOKENS)])
            chosen = _some_of((truths != UNKNOWN).nonzero()[:, 0], weight * LABELLED_TOKENS)
            labelled.append(tokens[chosen].half())
            labels.append(truths[chosen])
        return torch.cat(some), torch.cat(labelled), torch.cat(labels)


def _some_of(indices: torch.Tensor, count: float) -> torch.Tensor:
    """`count` of them on average, at random, or all if they are fewer."""
    return indices[torch.randperm(len(indices))[: int(count + torch.rand(()))]]


def _projection(tokens: torch.Tensor) -> torch.Tensor:
    """The matrix from tokens to their principal components."""
    variances, axes = torch.linalg.eigh(torch.cov(tokens.T))
    # Halfway to whitening: the first components matter most, but must not drown the rest.
    scales = variances[-HINTS:].clamp_min(1e-6) ** -0.25
    return axes[:, -HINTS:] * scales / (variances[-HINTS:] * scales**2).mean().sqrt()


def _fitted_head(tokens: torch.Tensor, labels: torch.Tensor, *, classes: int) -> nn.Module:
    """A classifier of tokens that is too small to learn the labels' mistakes by heart."""
    head = nn.Sequential(
        nn.Dropout(0.2), nn.Linear(tokens.shape[1], HEAD_WIDTH), nn.GELU(), nn.Linear(HEAD_WIDTH, classes)
    )
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    counts = np.bincount(labels.numpy(), minlength=classes) + 1
    weights = torch.tensor(class_weights(counts, BALANCE), dtype=torch.float32)
    for step in range(HEAD_STEPS if len(labels) else 0):
        chosen = torch.randint(len(labels), (HEAD_BATCH,))
        optimiser.param_groups[0]["lr"] = HEAD_RATE * rate_factor(step, HEAD_STEPS)
        optimiser.zero_grad()
        label_loss(head(tokens[chosen].float()), labels[chosen], weights).mean().backward()
        optimiser.step()
    return head.eval()
