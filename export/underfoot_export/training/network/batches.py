"""Augmented views as tensors, made on every core."""

import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from underfoot.model.extract import CellGrid
from underfoot_export.augment.cells import cells_of
from underfoot_export.augment.views import Augmented, Views

Batch = dict[str, torch.Tensor]
VIEWS_AT_ONCE = 64
LEAST_FOR_A_WORKER = 500  # views
MOST_WORKERS = 32


class ViewTensors(Dataset[dict[str, Any]]):
    def __init__(
        self,
        views: Views,
        extractor: CellGrid,
        planes: int,
        *,
        strangers: float = 0,
        lessons: Sequence[np.ndarray] = (),
    ) -> None:
        """`lessons` are a teacher's, one for each of the views' frames."""
        self._views = views
        self._lessons = lessons
        self._extractor = extractor
        self._planes = planes
        self._strangers = strangers
        self[0]  # compiles the kernels once, not in every worker

    def __getitem__(self, number: int) -> dict[str, Any]:
        view = self._views.view(number, self._strangers)
        cells, labels = cells_of(view, self._extractor.build(self._planes))
        tensors = {"cells": cells, "labels": labels, "strange": view.strange}
        if self._lessons:
            tensors |= {"lesson": self._lesson(view), "untouched": view.untouched}
        return tensors

    def _lesson(self, view: Augmented) -> torch.Tensor:
        """Its frame's lesson, carried to where the view shows that frame, on a grid of half the cells' size."""
        lesson = torch.from_numpy(self._lessons[view.scene or 0]).float()  # a simulated view has no untouched place
        places = torch.from_numpy(view.places).float()
        carried = functional.grid_sample(lesson[None], places[None], padding_mode="reflection", align_corners=False)
        return carried[0].half()

    def pool(self, numbers: range) -> Batch:
        """All of these views at once."""
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        workers = min(os.cpu_count() or 1, MOST_WORKERS, len(numbers) // LEAST_FOR_A_WORKER)
        batches = DataLoader(self, VIEWS_AT_ONCE, sampler=numbers, num_workers=workers)
        pool: Batch = {}
        for index, batch in enumerate(batches):
            start = index * VIEWS_AT_ONCE
            for key, values in batch.items():
                if key not in pool:
                    pool[key] = values.new_empty((len(numbers), *values.shape[1:]))
                pool[key][start : start + len(values)] = values
        return pool
