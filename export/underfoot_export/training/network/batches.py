"""Augmented views as tensors, made on every core."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import default_collate

from underfoot.model.extract import CellGrid
from underfoot_export.augment.cells import cell_values, cells_of
from underfoot_export.augment.roles import OBSTACLE_NAMES, PERSON_NAMES, labels_of_names, with_role
from underfoot_export.augment.views import Augmented, Views
from underfoot_export.training.shared.precision import quick_floats
from underfoot_export.training.shared.workers import forked
from underfoot_export.training.teacher.lessons import HINTS

Batch = dict[str, torch.Tensor]  # cells and hints have their channels last, as convolutions want them
FOOT_WEIGHT = 3
PERSON_WEIGHT = 5  # from above
AROUND_A_FOOT = np.ones((3, 5), np.uint8)
VIEWS_AT_ONCE = 64
LEAST_FOR_A_WORKER = 8  # times that many


class ViewTensors:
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
        classes = views.library.dataset.table.classes
        self._ground = with_role(classes, "drivable")
        self._standing = np.isin(np.arange(256), labels_of_names((*OBSTACLE_NAMES, *PERSON_NAMES), classes))
        self._from_above = np.ones(256, np.uint8)
        self._from_above[labels_of_names(PERSON_NAMES, classes)] = PERSON_WEIGHT
        self._extractor = extractor
        self._planes = planes
        self._strangers = strangers
        self._tensors(0)  # compiles the kernels once, not in every worker

    def _tensors(self, number: int) -> dict[str, Any]:
        view = self._views.view(number, self._strangers)
        cells, labels = cells_of(view, self._extractor.build(self._planes))
        tensors = {
            "cells": np.ascontiguousarray(cells.transpose(1, 2, 0)),
            "labels": labels,
            "weights": self._weights(labels),
            "strange": view.strange,
        }
        return tensors | self._lesson(view) if self._lessons else tensors

    def _weights(self, labels: np.ndarray) -> np.ndarray:
        """How much each cell counts. A post or a leg has few, and those beside the ground decide where to stop."""
        if not self._extractor.upright:
            return self._from_above[labels]
        beside_ground = cv2.dilate(self._ground[labels].view(np.uint8), AROUND_A_FOOT).view(bool)
        return np.where(self._standing[labels] & beside_ground, np.uint8(FOOT_WEIGHT), np.uint8(1))

    def _lesson(self, view: Augmented) -> dict[str, Any]:
        """Its frame's lesson, carried to where the view shows that frame, on a grid of half the cells' size."""
        lesson = torch.from_numpy(self._lessons[view.scene or 0]).float()  # a simulated view has no untouched place
        places = torch.from_numpy(view.places).float()
        carried = functional.grid_sample(lesson[None], places[None], padding_mode="reflection", align_corners=False)[0]
        return {
            "hints": carried[:HINTS].permute(1, 2, 0).contiguous().to(quick_floats()),
            "opinions": (carried[HINTS:] * torch.from_numpy(view.untouched)).half(),
            "untouched": view.untouched,
        }

    def cells(self, numbers: range) -> np.ndarray:
        """These views as the extractor gives them: views x features x rows x columns."""
        return cell_values(self.pool(numbers)["cells"].permute(0, 3, 1, 2).contiguous().numpy())

    def pool(self, numbers: range) -> Batch:
        """All of these views at once."""
        starts = range(0, len(numbers), VIEWS_AT_ONCE)
        parts = [numbers[start : start + VIEWS_AT_ONCE] for start in starts]
        pool: Batch = {}
        for start, batch in zip(starts, forked(self._batch, parts, least_each=LEAST_FOR_A_WORKER), strict=True):
            for key, values in batch.items():
                if key not in pool:
                    pool[key] = values.new_empty((len(numbers), *values.shape[1:]))
                pool[key][start : start + len(values)] = values
        return pool

    def _batch(self, numbers: range) -> Batch:
        batch: Batch = default_collate([self._tensors(number) for number in numbers])
        return batch
