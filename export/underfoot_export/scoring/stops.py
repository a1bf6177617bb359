"""Whole frames, by whether the way ahead is clear: a model that calls all ground blocked misses no hazard."""

from dataclasses import dataclass

import numpy as np

from underfoot.classes import UNKNOWN

STOPPING_SHARE = 0.01  # of the way ahead; where more is not drivable, a vehicle would stop
HAZARD_SHARE = 0.1  # of the way ahead; between the two, the labels' own edges could decide
LEAST_LABELLED = 0.5


def way_ahead(picture: np.ndarray) -> np.ndarray:
    """The middle half of the lowest third."""
    height, width = picture.shape[:2]
    return picture[height * 2 // 3 :, width // 4 : width * 3 // 4]


def would_stop(labels: np.ndarray, drivable: list[int], *, unfamiliar: bool) -> bool:
    return unfamiliar or bool(1 - np.isin(way_ahead(labels), drivable).mean() > STOPPING_SHARE)


@dataclass
class StopTally:
    clear: int = 0  # frames whose way ahead is all drivable, by their labels
    needless: int = 0  # of those, where the model would stop
    blocked: int = 0
    missed: int = 0  # of those, where it would not

    def add(self, truth: np.ndarray, labels: np.ndarray, drivable: list[int], *, unfamiliar: bool) -> None:
        ahead = way_ahead(truth)
        known = ahead[ahead != UNKNOWN]
        if not drivable or known.size < LEAST_LABELLED * ahead.size:
            return
        hazard_share = 1 - np.isin(known, drivable).mean()
        # Where nothing is labelled, nothing is held against the model.
        judged = np.where(truth == UNKNOWN, np.uint8(drivable[0]), labels)
        stops = would_stop(judged, drivable, unfamiliar=unfamiliar)
        if hazard_share == 0:
            self.clear += 1
            self.needless += int(stops)
        elif hazard_share > HAZARD_SHARE:
            self.blocked += 1
            self.missed += int(not stops)
