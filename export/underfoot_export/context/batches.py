"""Augmented views as tensors, made on every core."""

import os
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from underfoot.extract import CellGrid
from underfoot.frames import checked

from ..augment.views import Views

CELL_LEVELS = 127  # cells lie between -1 and 1, and are kept as int8
Batch = dict[str, torch.Tensor]


class ViewTensors(Dataset[dict[str, Any]]):
    def __init__(
        self, views: Views, extractor: CellGrid, planes: int, strangers: float, teacher_size: tuple[int, int] | None
    ) -> None:
        self._views, self._extractor, self._planes = views, extractor, planes
        self._strangers, self._teacher_size = strangers, teacher_size
        self[0]  # compiles the kernels once, not in every worker

    def __getitem__(self, number: int) -> dict[str, Any]:
        view = self._views.view(number, self._strangers)
        cells = self._extractor.build(self._planes)(checked(view.pixels), 0).values[0]
        item = {
            "cells": np.rint(cells * CELL_LEVELS).clip(-127, 127).astype(np.int8),
            "labels": cv2.resize(view.labels, cells.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT),
            "strange": view.strange,
        }
        return item | {"pixels": cv2.resize(view.pixels, self._teacher_size)} if self._teacher_size else item

    def batches(self, numbers: range, size: int) -> Iterable[Batch]:
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        return DataLoader(
            self,
            size,
            sampler=numbers,
            pin_memory=torch.cuda.is_available(),
            num_workers=min(os.cpu_count() or 1, 32, len(numbers) // 500),
        )
