"""Augmented views as tensors, made on every core."""

import os
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from underfoot.model.extract import CellGrid
from underfoot_export.augment.cells import cells_of
from underfoot_export.augment.views import Views

Batch = dict[str, torch.Tensor]


class ViewTensors(Dataset[dict[str, Any]]):
    def __init__(self, views: Views, extractor: CellGrid, planes: int, strangers: float = 0) -> None:
        self._views, self._extractor, self._planes, self._strangers = views, extractor, planes, strangers
        self[0]  # compiles the kernels once, not in every worker

    def __getitem__(self, number: int) -> dict[str, Any]:
        view = self._views.view(number, self._strangers)
        cells, labels = cells_of(view, self._extractor.build(self._planes))
        return {
            "cells": cells,
            "labels": labels,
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
