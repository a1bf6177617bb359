"""Landing sites on aerial tiles, against their true labels."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot import Labeler
from underfoot.classes import labels_with_role
from underfoot.config.sections import AerialConfig
from underfoot.products.aerial import Aerial
from underfoot.products.base import Observation
from underfoot.vehicle.state import Pose
from underfoot_export.data.dataset import Dataset
from underfoot_export.training import job
from underfoot_tools.reports.tables import Table

from .common import Setup, race

METRES_PER_PIXEL = 0.6
RECIPES: dict[str, dict[str, Any]] = {"cells-mlp": {}, "cells-context": {"holdout": 0.2, "views": 8000, "steps": 1500}}
HAZARDS = ("building", "water", "forest", "road")


def run(setup: Setup) -> Iterator[Table]:
    root = setup.folder("naip-nir")
    valid = setup.dataset("naip-nir")
    assert root and valid
    rows = []
    for method in RECIPES:
        for circle, *figures in judged(_trained(root, method), valid, AerialConfig(metres_per_pixel=METRES_PER_PIXEL)):
            rows.append([f"{method}, {circle}", *figures])
    touches = [f"Touches {name}" for name in HAZARDS]
    header = ["The best site's circle", "Tiles with a true site", "Offered there", *touches, "ms"]
    yield Table("Landing sites of 5 m radius", header, rows, decimals=2)


def _trained(root: Path, method: str) -> Labeler:
    options = {"view": "above", **RECIPES[method]}
    return Labeler(job.run(job.Job(dataset=root, method=method, input="nir", options=options)).model)


def judged(labeler: Labeler, dataset: Dataset, settings: AerialConfig) -> list[list[object]]:
    """Two rows: for the least circle around each tile's best site, and for its whole circle."""
    aerial = Aerial(settings, None, labeler.spec.classes, stills=True)
    least_radius = settings.radius_m / METRES_PER_PIXEL
    landable = labels_with_role(dataset.table.classes, "landable")
    possible = 0
    offered = 0
    touched: Counter[tuple[str, str]] = Counter()
    for frame, truth in map(dataset.read, dataset.samples):
        result = labeler(frame)
        seen = Observation(result=result, pixels=frame, usable=True, captured=0, pose=Pose(), earlier={})
        sites = aerial(seen).sites
        if _largest_radius(np.isin(truth, landable)) > least_radius:
            possible += 1
            if sites:
                offered += 1
        if sites:
            best = sites[0]
            y, x = np.indices(truth.shape) + 0.5
            distance = np.hypot(x - best.x, y - best.y)
            for circle, radius in (("5 m", least_radius), ("whole", best.radius)):
                for label in np.unique(truth[distance <= radius]):
                    touched[circle, dataset.table.names[label]] += 1
    (ms,) = race([aerial], [seen] * 20)
    return [
        [circle, possible, offered, *(touched[circle, name] for name in HAZARDS), ms] for circle in ("5 m", "whole")
    ]


def _largest_radius(mask: np.ndarray) -> float:
    """The radius in pixels of the largest circle within a mask."""
    return float(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max())
