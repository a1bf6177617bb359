"""Augmented views as tensors, made on every core."""

import os
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from underfoot.extract import CellGrid

from ..augment.views import Views

CELL_LEVELS = 127  # cells lie between -1 and 1, and are kept as int8
Batch = dict[str, torch.Tensor]


class ViewTensors(Dataset[dict[str, Any]]):
    def __init__(self, views: Views, extractor: CellGrid, planes: int, strangers: float = 0) -> None:
        self._views, self._extractor, self._planes, self._strangers = views, extractor, planes, strangers
        self[0]  # compiles the kernels once, not in every worker

    def __getitem__(self, number: int) -> dict[str, Any]:
        view = self._views.view(number, self._strangers)
        cells = self._extractor.build(self._planes)(view.pixels, 0).values[0]
        return {
            "cells": np.rint(cells * CELL_LEVELS).clip(-127, 127).astype(np.int8),
            "labels": cv2.resize(view.labels, cells.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT),
            "strange": view.strange,
            "scene": view.scene,
            "places": view.places.astype(np.float16),
            "untouched": view.untouched,
        }

    def pool(self, numbers: range) -> Batch:
        """All of these views at once."""
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        loader = DataLoader(self, 64, sampler=numbers, num_workers=min(os.cpu_count() or 1, 32, len(numbers) // 500))
        pool: Batch = {}
        for index, batch in enumerate(tqdm(loader, "Making views", unit=" views", unit_scale=64, mininterval=1)):
            pool = pool or {key: values.new_empty((len(numbers), *values.shape[1:])) for key, values in batch.items()}
            for key, values in batch.items():
                pool[key][64 * index : 64 * (index + 1)] = values
        return pool
