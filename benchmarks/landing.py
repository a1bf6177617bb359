"""Landing sites on aerial tiles, against their true labels."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from underfoot import Labeler
from underfoot.config.sections import AerialConfig
from underfoot.products.aerial import Aerial
from underfoot.vehicle.state import Pose
from underfoot_export.data.dataset import Dataset
from underfoot_export.training import job
from underfoot_tools.reports.tables import Table

from .common import Setup, race

METRES_PER_PIXEL = 0.6
RECIPES: dict[str, dict[str, Any]] = {"cells-mlp": {}, "cells-context": {"holdout": 0.2, "views": 8000, "steps": 1500}}
HAZARDS = ("building", "water", "forest", "road")


def run(setup: Setup) -> Iterator[Table]:
    if (root := setup.folder("naip-nir")) and (valid := setup.dataset("naip-nir")):
        rows = []
        for method, recipe in RECIPES.items():
            options = {"view": "above", **recipe}
            labeler = Labeler(job.run(job.Job(dataset=root, method=method, input="nir", options=options)).model)
            rows += [
                [f"{method}, {row[0]}", *row[1:]]
                for row in judged(labeler, valid, AerialConfig(metres_per_pixel=METRES_PER_PIXEL))
            ]
        header = [
            "The best site's circle",
            "Tiles with a true site",
            "Offered there",
            *(f"Touches {name}" for name in HAZARDS),
            "ms",
        ]
        yield Table("Landing sites of 5 m radius", header, rows, 2)


def judged(labeler: Labeler, dataset: Dataset, settings: AerialConfig) -> list[list[object]]:
    aerial, least = Aerial(settings, None, labeler.spec.classes, stills=True), settings.radius_m / METRES_PER_PIXEL
    landable = [label for label, entry in enumerate(dataset.table.classes) if entry.role == "landable"]
    possible, offered, touched = 0, 0, Counter[tuple[str, str]]()
    for frame, truth in map(dataset.read, dataset.samples):
        sites = aerial(result := labeler(frame), frame, True, Pose()).sites
        room = cv2.distanceTransform(
            np.pad(np.isin(truth, landable), 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
        )
        possible, offered = possible + (room.max() > least), offered + bool(room.max() > least and sites)
        for site in sites[:1]:
            y, x = np.indices(truth.shape) + 0.5
            for circle, radius in (("5 m", least), ("whole", site.radius)):
                touched.update(
                    (circle, dataset.table.names[label])
                    for label in np.unique(truth[np.hypot(x - site.x, y - site.y) <= radius])
                )
    (ms,) = race([lambda _: aerial(result, frame, True, Pose())], range(20))
    return [
        [circle, int(possible), offered, *(touched[circle, name] for name in HAZARDS), ms]
        for circle in ("5 m", "whole")
    ]
