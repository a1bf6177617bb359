"""A run's rows to its latency figures."""

import json
from array import array
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from underfoot import UnderfootError
from underfoot.sources.files.recordings import is_recording, recorded_rows

from .board import Sample

TAIL = 99.9  # the percentile that must fit the budget
LEAST_FRAMES = 10  # that were timed, for a pass
MOST_UNLABELLED = 0.05  # of the results from the first labelled frame on; they take no time, and so show nothing
AGE = "capture to output"
PLOT_POINTS = 1000
TRACE_BINS = 200


class Latency(msgspec.Struct):
    """Milliseconds."""

    mean: float
    p50: float
    p99: float
    p99_9: float
    worst: float

    @classmethod
    def of(cls, times: Any) -> "Latency":
        return cls(*(round(float(ms), 4) for ms in (np.mean(times), *np.percentile(times, (50, 99, TAIL, 100)))))


class Profile(msgspec.Struct, kw_only=True):
    format: int = 1
    source: str
    models: list[str]
    budget_ms: float
    passed: bool = False  # as `judged` found
    frames: int
    seconds: float
    statuses: dict[str, int]
    dropped: int
    stepped_down: int
    ages_are_exact: bool
    stages: dict[str, Latency]
    jitter_ms: float  # the deviation of the time between outputs
    timeline: list[tuple[float, float, float]]  # seconds, and the worst total and age in that stretch
    tail: list[tuple[float, float]]  # a total in ms, and the share of frames that took at least as long
    samples: list[Sample] = []  # msgspec copies it
    power_mode: str = ""
    shipped_p99_ms: dict[str, float] = {}
    waited: int = 0  # stale results before the sensor's first frame

    def failures(self) -> list[str]:
        """Why the budget is not shown to hold."""
        unlabelled = self.statuses.get("blind", 0) + self.statuses.get("stale", 0) - self.waited
        timed = self.frames - self.waited - unlabelled
        found = []
        if self.stages["total"].p99_9 > self.budget_ms:
            found.append("that is too slow")
        # Keeping time by stepping down is not keeping it with the model that was asked for.
        if 100 * self.stepped_down > round(100 - TAIL, 6) * timed:
            found.append(f"{self.stepped_down} frames were stepped down")
        if unlabelled > MOST_UNLABELLED * (timed + unlabelled):
            found.append(f"{unlabelled} of {timed + unlabelled} results were blind or stale")
        if timed < LEAST_FRAMES:
            found.append(f"a pass takes {LEAST_FRAMES} labelled frames or more, and there were {timed}")
        return found

    def judged(self, budget_ms: float | None = None) -> "Profile":
        self.budget_ms = budget_ms or self.budget_ms
        self.passed = not self.failures()
        return self


class Recorder:
    """Takes rows as frames.jsonl has them, so that a live run and a recorded one give the same figures."""

    def __init__(self) -> None:
        self._series: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._outputs = array("d")
        self._statuses: Counter[str] = Counter()
        self._models: Counter[str] = Counter()
        self._dropped = self._stepped_down = self._waited = 0
        self._exact, self._budget_ms = True, 0.0

    def add(self, row: dict[str, Any]) -> None:
        if row["status"] == "stale" and self._waited == self._statuses.total():
            self._waited += 1
        self._statuses[row["status"]] += 1
        self._dropped += row["dropped"]
        self._budget_ms = row["budget_ms"]
        if row["times_ms"]:
            for stage, spent in row["times_ms"].items():
                self._series[stage].append(spent)
            self._series[AGE].append(row["age_ms"])
            self._outputs.append(row["captured"] + row["age_ms"] / 1000)
            self._models[row["model"]] += 1
            self._stepped_down += row["step"] > 0
            self._exact &= row["age_is_exact"]

    def profile(self, source: str, budget_ms: float | None = None) -> Profile:
        if not self._outputs:
            raise UnderfootError(
                f"{source}: expected labelled frames to time, found {dict(self._statuses) or 'none'}; check the source"
            )
        budget_ms = budget_ms or self._budget_ms
        stages = {stage: Latency.of(times) for stage, times in self._series.items()}
        seconds, totals, ages = (
            np.subtract(self._outputs, self._outputs[0]),
            np.array(self._series["total"]),
            np.array(self._series[AGE]),
        )
        starts = np.arange(0, len(totals), -(-len(totals) // PLOT_POINTS))
        slowest = np.unique(np.geomspace(1, len(totals), TRACE_BINS).round().astype(int))
        return Profile(
            source=source,
            models=list(self._models),
            budget_ms=budget_ms,
            frames=self._statuses.total(),
            seconds=round(float(seconds[-1]), 3),
            statuses=dict(self._statuses),
            dropped=self._dropped,
            stepped_down=self._stepped_down,
            ages_are_exact=self._exact,
            stages=stages,
            jitter_ms=round(1000 * float(np.diff(seconds).std()), 4) if len(seconds) > 1 else 0,
            timeline=np.c_[seconds[starts], np.maximum.reduceat(totals, starts), np.maximum.reduceat(ages, starts)]
            .round(4)
            .tolist(),
            tail=np.c_[np.sort(totals)[-slowest], slowest / len(totals)].round(7).tolist(),
            waited=self._waited,
        ).judged()


def recorded_file(path: Path) -> Path | None:
    """The log of a run, or a saved profile, if the path is or holds one."""
    if path.suffix.lower() == ".mcap" and is_recording(path) and recorded_rows(path):
        return path
    path = path / "frames.jsonl" if path.is_dir() else path
    return path if path.suffix.lower() in (".jsonl", ".json") and path.is_file() else None


def read_profile(path: Path, budget_ms: float | None = None) -> Profile:
    if not (found := recorded_file(path)):
        raise UnderfootError(
            f"{path}: expected a run's folder, its frames.jsonl or a profile's JSON, found none of these"
        )
    recorder, number = Recorder(), 0
    try:
        if found.suffix.lower() == ".json":
            return msgspec.json.decode(found.read_text("utf-8-sig"), type=Profile).judged(budget_ms)
        if found.suffix.lower() == ".mcap":
            for row in recorded_rows(found) or ():
                recorder.add(row)
            return recorder.profile(str(path), budget_ms)
        with found.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.rstrip().endswith("}") or (
                    line.strip() and line.endswith("\n")
                ):  # a power cut may leave part of the last row
                    recorder.add(json.loads(line))
        return recorder.profile(str(path), budget_ms)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        where = f"{found}, line {number}" if number else found
        raise UnderfootError(
            f"{where}: expected what `underfoot run` or `profile --json` writes, found other text ({error})"
        ) from None
