"""The live loop, on a clock that the tests control."""

import gc
import math
import os
import signal
import subprocess
import sys
import threading
import time
from itertools import groupby, islice
from typing import get_args

import psutil
import pytest

from fakes import Camera, Keeper, Slowed, eventually
from places import SUPPORT
from underfoot import Labeler, Loop, UnderfootError
from underfoot.errors import SensorError
from underfoot.loop.budget import Governor, Step
from underfoot.sources import Frame
from underfoot.sources.faults import Fault, Faulty


def for_seconds(loop, seconds):
    """Each report, with the seconds since the start."""
    seen = []
    for report in loop:
        seen.append((loop.source.clock.now() - loop.summary.started, report))
        if seen[-1][0] >= seconds:
            loop.stop()
    return seen


def test_a_parked_vehicle_stays_ok_through_a_jump_of_the_wall_clock(scene, clock, monkeypatch):
    wall, statuses = time.time, []
    for report in Loop(Camera(scene[0], clock=clock), frames=12):
        monkeypatch.setattr(time, "time", lambda: wall() + 3600)
        statuses.append(report.status)
    assert statuses == ["ok"] * 12


@pytest.mark.parametrize("fault", get_args(Fault))
def test_a_fault_never_passes_as_fresh_labels_and_labels_resume(scene, clock, fault):
    seen = for_seconds(Loop(Faulty(Camera(scene[0], 20, clock), fault, after_s=1.21, for_s=1.3)), 3.4)
    assert [report.status for at, report in seen if at < 1.21] == ["ok"] * 25
    during = [report for at, report in seen if 1.21 + 2.5 / 20 < at < 2.51]
    bad = [report for report in during if report.status != "ok"]
    assert len(bad) >= (10 if fault in ("slow", "intermittent") else max(len(during), 23))
    assert {report.status for report in bad} == {"blind" if fault in ("garbage", "wrong", "covered") else "stale"}
    assert all((report.labels == 255).all() and not report.confidence.any() and report.reason for report in bad)
    assert all(report.age_ms == 0 for _, report in seen if report.status == "ok")
    assert {report.status for at, report in seen if at > 3.1} == {"ok"}
    numbers = [report.number for _, report in seen]
    assert numbers == sorted(numbers)


def test_a_compressed_stream_may_repeat_its_picture_but_not_its_timestamp(scene, clock):
    class Stream(Camera):
        compressed = True

        def frames(self):
            for frame in super().frames():
                self.stamp = frame.time if frame.number < 6 else self.stamp
                yield Frame(scene[0], frame.number, self.stamp)

    statuses = [report.status for report in Loop(Stream(scene[0], clock=clock), frames=8)]
    assert statuses == ["ok"] * 6 + ["stale"] * 2


def test_a_slow_classifier_keeps_ages_bounded_and_counts_every_drop(scene, clock):
    labeler = Slowed(clock)
    labeler.delay = 0.11
    reports = list(Loop(Camera(scene[0], clock=clock), labeler, frames=15))
    assert {report.status for report in reports} == {"late"}
    assert all(110 <= round(report.age_ms) <= 110 + 1000 / 30 for report in reports)
    assert sum(report.dropped for report in reports) + 15 == reports[-1].number + 1 == int(14 * 0.11 * 30) + 1


@pytest.mark.parametrize("hang", ["read", "close"])
def test_a_sensor_is_reopened_even_if_its_driver_never_returns(scene, clock, hang):
    class Hanging(Camera):
        def frames(self):
            frames = super().frames()
            yield from islice(frames, 3)
            if self.opened < 3:
                try:
                    if hang == "close":
                        raise SensorError("unplugged")
                finally:
                    clock.sleep(math.inf)
            yield from frames

    seen = for_seconds(Loop(Hanging(scene[0], 20, clock)), 2)
    runs = [(status, next(run)[0]) for status, run in groupby(seen, key=lambda entry: entry[1].status)]
    assert [status for status, _ in runs] == ["ok", "stale", "ok", "stale", "ok"]
    # Three frames take 0.1 s. Then come 2.5 periods to the first stale report, and 0.55 s to the reopening.
    assert [at for _, at in runs] == pytest.approx([0, 0.225, 0.65, 0.875, 1.3], abs=1e-6)


def test_a_shutter_pause_is_stale_once_a_period_but_no_reason_to_reopen(scene, clock):
    class Shutter(Camera):
        pause_s = 2.5

        def frames(self):
            return (frame for frame in super().frames() if not 3 <= frame.number < 25)

    source = Shutter(scene[0], 20, clock)
    seen = for_seconds(Loop(source), 1.5)
    stale_at = [at for at, report in seen if report.status == "stale"]
    assert stale_at == pytest.approx([0.225 + index / 20 for index in range(21)], abs=0.002)
    assert seen[-1][1].status == "ok" and source.opened == 1


def test_reconnections_leak_nothing(scene, clock):
    class Loose(Camera):
        def frames(self):
            with open(os.devnull):
                yield from islice(super().frames(), 2)
                raise SensorError("unplugged")

    source, process, counts = Loose(scene[0], clock=clock), psutil.Process(), []
    loop = Loop(source)
    for _ in loop:
        counts.append((threading.active_count(), process.num_fds()))
        if source.opened >= 200:
            loop.stop()
    assert all(late <= early + 2 for early, late in zip(counts[2], counts[-1], strict=True))


def test_a_sensor_missing_at_the_start_is_an_error_unless_the_loop_is_to_wait(scene, clock):
    class Late(Camera):
        tries = 0

        def frames(self):
            self.tries += 1
            if self.tries < 4:
                raise SensorError("not plugged in")
            yield from super().frames()

    with pytest.raises(UnderfootError, match="not plugged in"):
        Loop(Late(scene[0], clock=clock)).run()
    seen = for_seconds(Loop(Late(scene[0], clock=clock), wait_for_sensor=True), 1)
    assert (seen[0][1].status, seen[0][1].reason) == ("stale", "not plugged in")
    assert next(at for at, report in seen if report.status == "ok") == pytest.approx(0.05 + 0.1 + 0.2)


def test_the_loop_steps_down_to_a_fallback_and_back_up(scene, clock):
    labeler, path = Slowed(clock), []
    labeler.delay = 0.004
    for report in Loop(Camera(scene[0], 5, clock), labeler, fallbacks=["offroad-mono"], budget_ms=40, frames=500):
        if not path or path[-1][0] != report.step:
            path.append((report.step, report.model, report.labels.shape))
            labeler.delay = 0.05 if len(path) < 4 else 0
        if len(path) == 7:
            break
    assert [step for step, _, _ in path] == [0, 1, 2, 3, 2, 1, 0]
    assert [rest for _, *rest in path[:4]] == [
        ["offroad", (240, 320)],
        ["offroad", (120, 160)],
        ["offroad", (60, 80)],
        ["offroad-mono", (240, 320)],
    ]


def test_a_sink_that_stalls_misses_the_oldest_reports_and_they_are_counted(scene, clock):
    class Stalled(Keeper):
        started, released = threading.Event(), threading.Event()

        def write(self, report):
            self.started.set()
            self.released.wait()
            super().write(report)

    sink = Stalled()
    loop = Loop(Camera(scene[0], clock=clock), sinks=[sink], frames=40)
    for report in loop:
        sink.started.wait()
        if report.number == 39:
            sink.released.set()
            eventually(lambda: len(sink.reports) == 13)
    assert [report.number for report in sink.reports] == [0, *range(28, 40)]
    assert loop.summary.sink_drops == {"Stalled": 27} and loop.summary.statuses == {"ok": 40}


def test_the_governor_ignores_one_slow_frame_and_does_not_flap():
    governor = Governor(10, [Step(None, 0, 5), Step(None, 1, 4)])
    for spent in [5, 5, 50, 5, 5, 5] * 5:
        governor.observe(spent)
    assert governor.level == 0
    levels = []
    for _ in range(3000):  # the step above is far slower than it was at the start
        governor.observe((20, 4)[governor.level])
        levels.append(governor.level)
    assert levels.count(0) < 30


def test_a_budget_that_cannot_be_met_is_reported_before_the_first_frame(scene, caplog):
    next(iter(Loop(Camera(scene[0]), budget_ms=0.001)))
    assert "cannot be met" in caplog.text


def test_a_fallback_must_share_the_classes(scene):
    with pytest.raises(UnderfootError, match="same class table"):
        Loop(Camera(scene[0]), fallbacks=["surf-mlp"])


def test_only_labelling_is_pinned_and_nothing_is_collected_in_a_frame(scene):
    class Watching(Labeler):
        def classify(self, features):
            self.seen = gc.isenabled(), os.sched_getaffinity(0)
            return super().classify(features)

    class Where(Camera):
        def frames(self):
            self.cpus = os.sched_getaffinity(0)
            return super().frames()

    cpus, labeler, source = os.sched_getaffinity(0), Watching(), Where(scene[0])
    Loop(source, labeler, cpus=[max(cpus)], frames=2).run()
    assert labeler.seen == (False, {max(cpus)})
    assert source.cpus == cpus == os.sched_getaffinity(0) and gc.isenabled()
    with pytest.raises(UnderfootError, match="4096"):
        Loop(source, labeler, cpus=[4096]).run()


HANGING_CLOSE = """
import threading
from underfoot.sources.cameras.simulated import Simulated
from underfoot.sources.opening import CAMERAS
from underfoot_tools.cli import main

class Hanging(Simulated):
    def frames(self):
        try:
            yield from super().frames()
        finally:
            threading.Event().wait()

CAMERAS["sim"] = "__main__:Hanging"
main()
"""


def test_sigterm_ends_a_run_whole_while_the_sensors_close_hangs(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", HANGING_CLOSE, "run", "sim:", "--out", tmp_path], cwd=SUPPORT
    ) as process:
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("labels/0*.png"))) < 5 and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.wait(10) == 0
    assert len((tmp_path / "frames.jsonl").read_text().splitlines()) == len(list(tmp_path.glob("labels/*"))) >= 5
