"""Profiling a real loop."""

import time
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from underfoot import Labeler, Loop, Report
from underfoot.errors import SetupError
from underfoot.model.shipped import shipped_names

from .board import Sampler, power_mode
from .figures import Profile, ProfileBuilder

TRIAL_S = 0.4  # for each shipped model
LEAST_TRIALS = 5
KEPT_FRAMES = 3


def measure(loop: Loop, reports: Iterable[Report], seconds: float | None) -> tuple[Profile, list[np.ndarray]]:
    """The profile of the loop's reports, and a few of its frames."""
    builder = ProfileBuilder()
    sampler = Sampler()
    frames: list[np.ndarray] = []
    try:
        for index, report in enumerate(reports):
            if index == 0:
                sampler.start()
            builder.add(report.row())
            if report.times_ms and report.pixels is not None and len(frames) < KEPT_FRAMES:
                frames.append(report.pixels)
            if seconds and time.monotonic() - loop.summary.started >= seconds:
                loop.stop()
    finally:
        sampler.stop()
    profile = builder.profile(loop.source.name)
    profile.samples = sampler.samples
    profile.power_mode = power_mode()
    return profile, frames


def time_shipped(frames: list[np.ndarray], threads: int) -> dict[str, float]:
    """The 99th percentile of each shipped model that takes these frames."""
    results = {}
    for name in shipped_names():
        labeler = Labeler(name, threads)
        times: list[float] = []
        with suppress(SetupError):
            labeler(frames[0])
            while sum(times) < TRIAL_S or len(times) < LEAST_TRIALS:
                start = time.perf_counter()
                labeler(frames[len(times) % len(frames)])
                times.append(time.perf_counter() - start)
            results[name] = round(1000 * float(np.percentile(times, 99)), 3)
    return results
