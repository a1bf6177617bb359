"""Sources and sinks that tests control."""

import time

import numpy as np

from underfoot.sources import Frame, Source


def noisy(frame, rng, levels=4):
    return np.clip(frame + rng.normal(0, levels, frame.shape), 0, 255).astype(np.uint8)


class Camera(Source):
    """A parked camera: one scene, with a little noise, on the clock."""

    name = "camera"

    def __init__(self, frame, fps=30.0):
        self.fps, self.opened = fps, 0
        self._views = [noisy(frame[::2, ::2], np.random.default_rng(seed), 2) for seed in range(3)]

    def frames(self):
        self.opened += 1
        start, number = time.monotonic(), 0
        while True:
            time.sleep(max(0, start + number / self.fps - time.monotonic()))
            yield Frame(self._views[number % 3], number, time.monotonic())
            number += 1


class Keeper:
    def __init__(self, delay=0.0):
        self.reports, self.closed, self._delay = [], False, delay

    def write(self, report):
        time.sleep(self._delay)
        self.reports.append(report)

    def close(self):
        self.closed = True
