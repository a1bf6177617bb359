"""The loop as users run it: start-up, overhead, memory, throughput and faults."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import psutil

from underfoot import Labeler, Loop, open_source
from underfoot.sources.faults import Fault, Faulty
from underfoot.sources.memory import Frames
from underfoot_tools.profiling.figures import ProfileBuilder
from underfoot_tools.reports.tables import Table

from .common import Setup, race

COMMAND = [sys.executable, "-m", "underfoot_tools"]
LONG_RUN = 10_000


@contextmanager
def child(*command: object) -> Iterator[psutil.Popen]:
    process = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def shared_mb(process: psutil.Process) -> float:
    """Its memory and its outputs' process's, with what they share counted once."""
    return sum(each.memory_full_info().pss for each in (process, *process.children())) / 1e6


def run(setup: Setup) -> Iterator[Table]:
    header = ["Model", "First label, s", "Frames a second", "MB at 1,000 frames", f"MB at {LONG_RUN:,}"]
    yield Table(
        "`underfoot run` on 640x480 JPEG files, with all outputs",
        header,
        [_long_run(setup, model) for model in ("offroad", "surf-mlp")],
        2,
    )
    yield Table("Milliseconds a frame at 640x480", ["", "ms"], _overhead(setup), 3)
    yield Table(
        "Faults at 30 frames a second",
        ["Fault", "Periods to leave ok", "Seconds to resume"],
        [_fault(fault) for fault in get_args(Fault)],
        2,
    )


def _long_run(setup: Setup, model: str) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), setup.frames()
        for number in range(LONG_RUN + 200):
            if number < len(frames):
                cv2.imwrite(str(folder / f"{number}.jpg"), frames[number])
            else:
                (folder / f"{number}.jpg").hardlink_to(folder / f"{number % len(frames)}.jpg")
        subprocess.run(
            [*COMMAND, "run", folder, "--model", model, "--frames", "1", "--no-output"], check=True, capture_output=True
        )
        start, marks = time.monotonic(), []
        with child(*COMMAND, "run", folder, "--model", model, "--out", folder / "out") as process:
            for number in (0, 1000, LONG_RUN):
                while not (folder / f"out/labels/{number}.png").exists() and process.poll() is None:
                    time.sleep(0.005)
                marks.append((time.monotonic() - start, shared_mb(process)))
    return [model, marks[0][0], LONG_RUN / (marks[2][0] - marks[0][0]), marks[1][1], marks[2][1]]


def _overhead(setup: Setup) -> list[list[object]]:
    frames, labeler, recorder = setup.frames(), Labeler(), ProfileBuilder()
    reports = iter(Loop(Frames(frames * 22)))
    report = next(reports)
    alone, looped, profiled = race([labeler, lambda _: next(reports), lambda _: recorder.add(report.row())], frames, 20)
    return [
        ["Labeler", alone],
        ["Loop, with capture, checks and smoothing", looped],
        ["Profiling, after the result is out", profiled],
    ]


def _fault(fault: Fault) -> list[object]:
    source = Faulty(open_source("sim:"), fault, after_s=1, for_s=1.5)
    seen = []
    for report in Loop(source):
        seen.append((source.faulty_for(), report.status == "ok"))
        if len(seen) > 60 and -0.2 < seen[-1][0] < 0:
            break
    phases, sound = np.array(seen).T
    left = np.flatnonzero((phases >= 0) & (sound == 0))[0]
    resumed = left + np.flatnonzero((phases[left:] < 0) & (sound[left:] == 1))[0]
    return [fault, phases[left] * source.fps, phases[resumed] + 1]
