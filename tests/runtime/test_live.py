"""The loop against the clock. Bounds are loose, since a test machine may stall; `make bench` has the tight ones."""

import gc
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

from fakes import Camera
from places import SUPPORT
from underfoot import Labeler, Loop, UnderfootError
from underfoot.errors import SensorError
from underfoot.loop.budget import Governor, Step
from underfoot.sources import Frame
from underfoot.sources.faults import Fault, Faulty


class Slowed(Labeler):
    delay = 0.0

    def classify(self, features):
        time.sleep(self.delay)
        return super().classify(features)


def for_seconds(loop, seconds):
    for report in loop:
        yield report
        if time.monotonic() - loop.summary.started > seconds:
            loop.stop()


def test_a_parked_vehicle_stays_ok_through_a_jump_of_the_wall_clock(scene, monkeypatch):
    wall, statuses = time.time, []
    for report in Loop(Camera(scene[0], 8), frames=12, budget_ms=1e4, max_age_ms=1e3):
        monkeypatch.setattr(time, "time", lambda: wall() + 3600)
        statuses.append(report.status)
    assert statuses == ["ok"] * 12


@pytest.mark.parametrize("fault", get_args(Fault))
def test_a_fault_never_passes_as_fresh_labels_and_labels_resume(scene, fault):
    source = Faulty(Camera(scene[0], 20), fault, after_s=1.2, for_s=1.3)
    seen = [(time.monotonic(), report) for report in for_seconds(Loop(source, budget_ms=1e4), 3.4)]
    start = seen[0][0]
    during = [report for at, report in seen if 1.2 + 0.25 < at - start < 2.45]
    bad = [report for report in during if report.status != "ok"]
    assert len(bad) >= (5 if fault in ("slow", "intermittent") else max(len(during), 10))
    assert {report.status for report in bad} == {"blind" if fault in ("garbage", "wrong", "covered") else "stale"}
    assert all((report.labels == 255).all() and not report.confidence.any() and report.reason for report in bad)
    assert all(report.age_ms <= 250 for _, report in seen if report.status == "ok")
    assert "ok" in [report.status for at, report in seen if at - start > 2.5]
    numbers = [report.number for _, report in seen]
    assert numbers == sorted(numbers)


def test_a_compressed_stream_may_repeat_its_picture_but_not_its_timestamp(scene):
    class Stream(Camera):
        compressed = True

        def frames(self):
            for frame in super().frames():
                self.stamp = frame.time if frame.number < 6 else self.stamp
                yield Frame(scene[0], frame.number, self.stamp)

    statuses = [report.status for report in Loop(Stream(scene[0], 8), frames=8, budget_ms=1e4, max_age_ms=1e3)]
    assert statuses == ["ok"] * 6 + ["stale"] * 2


def test_a_slow_classifier_keeps_ages_bounded_and_counts_every_drop(scene):
    labeler = Slowed()
    labeler.delay = 0.1
    reports = list(Loop(Camera(scene[0]), labeler, frames=15, max_age_ms=1e3))
    assert {report.status for report in reports} == {"late"}
    assert max(report.age_ms for report in reports) < 400
    assert sum(report.dropped for report in reports) + 15 == reports[-1].number + 1 > 35


@pytest.mark.parametrize("hang", ["read", "close"])
def test_a_sensor_is_reopened_even_if_its_driver_never_returns(scene, hang):
    release = threading.Event()

    class Hanging(Camera):
        def frames(self):
            frames = super().frames()
            yield from islice(frames, 3)
            if self.opened < 3:
                try:
                    if hang == "close":
                        raise SensorError("unplugged")
                finally:
                    release.wait()
            yield from frames

    loop = Loop(Hanging(scene[0], 20), budget_ms=1e4)
    statuses = [status for status, _ in groupby(report.status for report in for_seconds(loop, 2.2))]
    release.set()
    assert statuses[:5] == ["ok", "stale", "ok", "stale", "ok"]


def test_a_shutter_pause_is_stale_but_no_reason_to_reopen(scene):
    class Shutter(Camera):
        pause_s = 2.5

        def frames(self):
            return (frame for frame in super().frames() if not 3 <= frame.number < 25)

    source = Shutter(scene[0], 20)
    statuses = [report.status for report in for_seconds(Loop(source, budget_ms=1e4), 1.7)]
    assert 14 <= statuses.count("stale") <= 26 and statuses[-1] == "ok"
    assert source.opened == 1


def test_reconnections_leak_nothing(scene, monkeypatch):
    monkeypatch.setattr("underfoot.loop.capture.BACK_OFF_S", (0.001,))

    class Loose(Camera):
        def frames(self):
            with open(os.devnull):
                yield from islice(super().frames(), 2)
                raise SensorError("unplugged")

    source, process, counts = Loose(scene[0], 500), psutil.Process(), []
    loop = Loop(source)
    for _ in loop:
        counts.append((threading.active_count(), process.num_fds()))
        if source.opened >= 200:
            loop.stop()
    assert all(late <= early + 2 for early, late in zip(counts[2], counts[-1], strict=True))


def test_a_sensor_missing_at_the_start_is_an_error_unless_the_loop_is_to_wait(scene):
    class Late(Camera):
        tries = 0

        def frames(self):
            self.tries += 1
            if self.tries < 4:
                raise SensorError("not plugged in")
            yield from super().frames()

    with pytest.raises(UnderfootError, match="not plugged in"):
        Loop(Late(scene[0])).run()
    reports = list(for_seconds(Loop(Late(scene[0]), wait_for_sensor=True, budget_ms=1e4), 1))
    assert (reports[0].status, reports[0].reason) == ("stale", "not plugged in")
    assert "ok" in [report.status for report in reports]


def test_the_loop_steps_down_to_a_fallback_and_back_up(scene):
    labeler, path = Slowed(), []
    labeler.delay = 0.004
    loop = Loop(Camera(scene[0], 300), labeler, fallbacks=["offroad-mono"], budget_ms=40, max_age_ms=1e4, frames=20_000)
    for report in loop:
        if report.times_ms and (not path or path[-1][0] != report.step):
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
