"""A run's latency figures, from its rows or from a file."""

import json
import math
from array import array
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from underfoot import UnderfootError
from underfoot.sources.files.recordings import is_recording, recorded_rows

from .board import BoardSample

TAIL = 99.9  # the percentile that must fit the budget
LEAST_FRAMES = 10  # that were timed, for a pass
MOST_UNLABELLED = 0.05  # of the results from the first labelled frame on; they take no time, and so show nothing
AGE = "capture to output"
PLOT_POINTS = 1000
TRACE_BINS = 200
_OTHER_TEXT = (ValueError, KeyError, TypeError, AttributeError, RecursionError)  # what reading it may raise


class Latency(msgspec.Struct):
    """The times of one stage, in milliseconds."""

    mean: float
    p50: float
    p99: float
    p99_9: float
    worst: float

    @classmethod
    def of(cls, times: Any) -> "Latency":
        figures = [np.mean(times), *np.percentile(times, (50, 99, TAIL, 100))]
        return cls(*(round(float(ms), 4) for ms in figures))


class Profile(msgspec.Struct, kw_only=True):
    """A run's figures, as `profile --json` saves them."""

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
    samples: list[BoardSample] = []  # msgspec copies it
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

    def grounds(self) -> str:
        """The figure that the verdict rests on, and any failures."""
        tail = f"p99.9 is {self.stages['total'].p99_9:.2f} ms against a budget of {self.budget_ms:g} ms"
        return "; ".join([tail, *self.failures()])

    def judged(self, budget_ms: float | None = None) -> "Profile":
        """Itself, with the verdict against this budget, or else against the run's own."""
        self.budget_ms = budget_ms or self.budget_ms
        self.passed = not self.failures()
        return self


class ProfileBuilder:
    """A profile in the making. It takes the rows of frames.jsonl, so that live and recorded runs give equal figures."""

    def __init__(self) -> None:
        self._series: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._outputs = array("d")
        self._statuses: Counter[str] = Counter()
        self._models: Counter[str] = Counter()
        self._dropped = 0
        self._stepped_down = 0
        self._waited = 0
        self._exact = True
        self._budget_ms = 0.0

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
            self._exact &= row["age_is_exact"]
            if row["step"] > 0:
                self._stepped_down += 1

    def profile(self, source: str) -> Profile:
        if not self._outputs:
            raise UnderfootError(
                f"{source}: expected labelled frames to time, found {dict(self._statuses) or 'none'}; check the source"
            )
        seconds = np.subtract(self._outputs, self._outputs[0])
        totals = np.array(self._series["total"])
        return Profile(
            source=source,
            models=list(self._models),
            budget_ms=self._budget_ms,
            frames=self._statuses.total(),
            seconds=round(float(seconds[-1]), 3),
            statuses=dict(self._statuses),
            dropped=self._dropped,
            stepped_down=self._stepped_down,
            ages_are_exact=self._exact,
            stages={stage: Latency.of(times) for stage, times in self._series.items()},
            jitter_ms=round(1000 * float(np.diff(seconds).std()), 4) if len(seconds) > 1 else 0,
            timeline=_timeline(seconds, totals, np.array(self._series[AGE])),
            tail=_tail(totals),
            waited=self._waited,
        ).judged()


def _timeline(seconds: np.ndarray, totals: np.ndarray, ages: np.ndarray) -> Any:
    starts = np.arange(0, len(totals), math.ceil(len(totals) / PLOT_POINTS))
    columns = [seconds[starts], np.maximum.reduceat(totals, starts), np.maximum.reduceat(ages, starts)]
    return np.column_stack(columns).round(4).tolist()


def _tail(totals: np.ndarray) -> Any:
    ranks = np.unique(np.geomspace(1, len(totals), TRACE_BINS).round().astype(int))  # 1 is the slowest
    return np.column_stack([np.sort(totals)[-ranks], ranks / len(totals)]).round(7).tolist()


def recorded_file(path: Path) -> Path | None:
    """The log of a run, or a saved profile, if the path is or holds one."""
    if path.suffix.lower() == ".mcap" and is_recording(path) and recorded_rows(path):
        return path
    file = path / "frames.jsonl" if path.is_dir() else path
    return file if file.suffix.lower() in (".jsonl", ".json") and file.is_file() else None


def read_profile(path: Path, budget_ms: float | None = None) -> Profile:
    """The profile of a recorded run, or a saved one, judged against this budget or else its own."""
    file = recorded_file(path)
    if not file:
        raise UnderfootError(
            f"{path}: expected a run's folder, its frames.jsonl or a profile's JSON, found none of these"
        )
    try:
        if file.suffix.lower() == ".json":
            profile = msgspec.json.decode(file.read_text("utf-8-sig"), type=Profile)
        else:
            profile = _timed_rows(file).profile(str(path))
        return profile.judged(budget_ms)
    except _OTHER_TEXT as error:
        raise _not_ours(str(file), error) from None


def _timed_rows(file: Path) -> ProfileBuilder:
    builder = ProfileBuilder()
    if file.suffix.lower() == ".mcap":
        for row in recorded_rows(file) or ():
            builder.add(row)
        return builder
    with file.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            cut_short = not line.endswith("\n") and not line.rstrip().endswith("}")  # the last, by a power cut
            if cut_short or not line.strip():
                continue
            try:
                builder.add(json.loads(line))
            except _OTHER_TEXT as error:
                raise _not_ours(f"{file}, line {number}", error) from None
    return builder


def _not_ours(where: str, error: Exception) -> UnderfootError:
    return UnderfootError(
        f"{where}: expected what `underfoot run` or `profile --json` writes, found other text ({error})"
    )
