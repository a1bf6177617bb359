"""What goes to an autopilot, and what is believed of it. A fake stands for the rover, and MAVSDK decodes."""

import logging
import math
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from autopilots import decoded_by_mavsdk, reporting
from benchmarks.fake_autopilot import AUTO, HOLD, MANUAL, FakeAutopilot, dialect
from benchmarks.lockstep import COURSE, report_of
from driving import config_with, ground_of, labels_with, post
from fakes import eventually, free_port
from places import ROOT
from underfoot import UnderfootError
from underfoot.loop.planning import LivePlanner
from underfoot.sources import Frame
from underfoot.vehicle.state import Vehicle
from underfoot_tools.board.autopilot_check import check_autopilot
from underfoot_tools.board.trial import level_grid

SET_MODE, CHANGE_SPEED = dialect.MAV_CMD_DO_SET_MODE, dialect.MAV_CMD_DO_CHANGE_SPEED
GROUND = ground_of(config_with())


def linked(address, things=(), **changes):
    config = config_with(**{"mavlink_address": address, "mavlink_avoid": True} | changes)
    labels = labels_with(*things)
    return reporting(config, lambda status, fps: report_of(GROUND, labels, time.monotonic(), status, fps=fps))


def udp_rover(**options):
    return FakeAutopilot(free_port(), **options)


@contextmanager
def on_a_mission(things=()):
    """The mission starts once underfoot sees, or it would rightly be told to hold."""
    with udp_rover(mode=MANUAL) as rover, linked(rover.address, things) as loop:
        eventually(lambda: rover.messages("OBSTACLE_DISTANCE"))
        rover.mode = AUTO
        eventually(lambda: rover.commands(CHANGE_SPEED))
        yield rover, loop


def beats(rover, count):
    before = len(rover.messages("HEARTBEAT"))
    eventually(lambda: len(rover.messages("HEARTBEAT")) >= before + count)


def test_it_asks_for_its_streams_and_commands_nothing_unasked():
    with udp_rover(system=7) as rover:
        with linked(rover.address, mavlink_avoid=False) as loop:
            tilt = eventually(lambda: loop.vehicle.pose(time.monotonic()).tilt)
            loop.status = "blind"
            beats(rover, 2)
        kinds = {(message.get_type(), getattr(message, "command", None)) for _, message in rover.heard}
    assert tilt == pytest.approx(np.degrees([-0.002, 0.001]))
    assert kinds == {("HEARTBEAT", None), ("COMMAND_LONG", dialect.MAV_CMD_SET_MESSAGE_INTERVAL)}
    assert rover.messages("HEARTBEAT")[-1].get_srcSystem() == 7 and rover.raw[0] == 0xFD


def test_it_believes_only_its_own_autopilots_valid_readings():
    with udp_rover() as rover, linked(rover.address, mavlink_system=1) as loop:
        eventually(lambda: loop.vehicle.pose(time.monotonic()).tilt)
        other, gimbal = dialect.MAVLink(rover, 2, 1), dialect.MAVLink(rover, 1, 154)
        other.heartbeat_send(dialect.MAV_TYPE_GROUND_ROVER, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, 1, MANUAL, 4)
        rover.send.global_position_int_send(0, 0, 0, 0, 42_000, 0, 0, 0, 0)
        eventually(lambda: loop.vehicle.pose(time.monotonic()).altitude == 42)
        other.global_position_int_send(0, 0, 0, 0, 9000, 0, 0, 0, 0)
        rover.send.distance_sensor_send(0, 10, 5000, 3000, 0, 0, 25, 0, signal_quality=1)
        rover.write(b"\xfd\x05 not MAVLink at all, but a wrong speed's noise")
        for _ in range(20):
            gimbal.attitude_send(0, 0, -1.0, 0, 0, 0, 0)
            time.sleep(0.01)
            pose = loop.vehicle.pose(time.monotonic())
            assert pose.altitude in (42, None) and abs((pose.tilt or [0])[0]) < 1


def test_the_grids_range_does_not_flicker_when_attitude_comes_slowly():
    def tilted_frames(rate):
        vehicle = Vehicle()
        planner = LivePlanner(
            SimpleNamespace(level=0, steps=[SimpleNamespace(labeler=None, quality=0)]), vehicle, has_grid=True
        )
        for number in range(600):
            vehicle.tell_tilt(1, 0, at=math.floor(number / 30 * rate) / rate)
            yield planner.plan(Frame(None, number), number / 30).pose.tilt is not None

    assert np.count_nonzero(np.diff(list(tilted_frames(4)))) == 1 and all(tilted_frames(25))


@pytest.mark.parametrize("status", ["blind", "stale", "unfamiliar", "late", None])
def test_it_holds_when_it_cannot_see_and_never_resumes(status):
    with on_a_mission() as (rover, loop):
        assert not rover.commands(SET_MODE)
        loop.status = status
        eventually(lambda: rover.mode == HOLD and rover.messages("STATUSTEXT"))
        loop.status = "ok"
        sent = len(rover.messages("OBSTACLE_DISTANCE"))
        eventually(lambda: len(rover.messages("OBSTACLE_DISTANCE")) > sent + 5)
    assert {(message.param1, message.param2) for _, message in rover.commands(SET_MODE)} == {(1, HOLD)}
    assert (status or "no results") in rover.messages("STATUSTEXT")[0].text


def test_a_lost_hold_is_asked_again_even_once_it_sees_and_a_pilot_is_left_alone():
    with on_a_mission() as (rover, loop):
        rover.obeys = False
        loop.status = "blind"
        eventually(lambda: rover.commands(SET_MODE))
        loop.status = "ok"
        eventually(lambda: len(rover.commands(SET_MODE)) > 10)
        rover.mode = MANUAL
        beats(rover, 2)
        asked = len(rover.commands(SET_MODE) + rover.commands(CHANGE_SPEED))
        loop.status = "blind"
        beats(rover, 2)
        assert len(rover.commands(SET_MODE) + rover.commands(CHANGE_SPEED)) == asked


def test_a_copter_is_never_commanded(caplog):
    with udp_rover(kind=dialect.MAV_TYPE_QUADROTOR) as copter:
        with linked(copter.address) as loop, caplog.at_level(logging.WARNING):
            loop.status = "blind"
            eventually(lambda: "is for an ArduRover" in caplog.text)
        assert not copter.commands(SET_MODE) and not copter.messages("OBSTACLE_DISTANCE")


@pytest.mark.parametrize(
    ("things", "least", "most"), [((), 1.5, 1.5), ([post(2.8, 0)], 0.4, 1.2), ([post(1.5, 0)], 0.3, 0.3)]
)
def test_the_speed_is_never_above_the_rovers_own_nor_zero(things, least, most):
    with on_a_mission(things) as (rover, _):
        eventually(lambda: len(rover.commands(CHANGE_SPEED)) > 1)
        assert least - 1e-6 <= rover.commands(CHANGE_SPEED)[-1][1].param2 <= most + 1e-6


def assert_on_the_left(fields):
    """As ArduPilot reads it: clockwise from the nose, and only distances within the limits."""
    distances = np.array(fields["distances"])
    angles = fields["angle_offset"] + fields["increment_f"] * np.arange(72)
    counted = (distances >= fields["min_distance"]) & (distances <= fields["max_distance"])
    assert fields["frame"] == 12 and -28 < angles[counted].min() <= angles[counted].max() < -10
    assert 260 < distances[counted].min() < 320
    assert (distances[np.abs(angles) < 5] == fields["max_distance"] + 1).all() and distances[0] == 65535


def test_mavsdk_finds_an_obstacle_on_the_left_in_what_came_through_a_pty():
    with FakeAutopilot() as rover, linked(rover.address, [post(3, 1)]):
        eventually(lambda: rover.messages("OBSTACLE_DISTANCE") and rover.messages("HEARTBEAT"))
    assert_on_the_left(decoded_by_mavsdk(rover.raw, "OBSTACLE_DISTANCE"))


@pytest.mark.skipif(not (ROOT / ".venv/mavproxy").exists(), reason="needs the MAVProxy that `make test` installs")
def test_it_works_through_mavproxy(tmp_path):
    port = free_port()
    with FakeAutopilot() as rover:
        command = [ROOT / ".venv/mavproxy/bin/mavproxy.py", "--master", rover.address, "--out", f"udp:127.0.0.1:{port}"]
        command += ["--default-modules", "output", "--non-interactive", "--no-state", "--nowait", "--mav20"]
        environment = os.environ | {"HOME": str(tmp_path)}
        with subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.PIPE) as router:
            try:
                with linked(f"udpin:127.0.0.1:{port}", [post(3, 1)]) as loop:
                    eventually(
                        lambda: rover.messages("OBSTACLE_DISTANCE") and loop.vehicle.pose(time.monotonic()).tilt, 60
                    )
                    beats(rover, 2)
                    loop.status = "blind"
                    eventually(lambda: rover.mode == HOLD)
            finally:
                router.kill()
    assert_on_the_left(decoded_by_mavsdk(rover.raw, "OBSTACLE_DISTANCE"))


def test_a_serial_port_that_comes_back_is_opened_again(tmp_path):
    port = tmp_path / "autopilot"
    first = FakeAutopilot()
    port.symlink_to(first.address)
    with linked(str(port)), FakeAutopilot() as second:
        with first:
            eventually(lambda: first.messages("OBSTACLE_DISTANCE"))
        port.unlink()
        port.symlink_to(second.address)
        eventually(lambda: second.messages("OBSTACLE_DISTANCE"))


def test_udpout_speaks_first():
    with socket.socket(type=socket.SOCK_DGRAM) as rover:
        rover.bind(("127.0.0.1", 0))
        rover.settimeout(20)
        with linked(f"udpout:127.0.0.1:{rover.getsockname()[1]}"):
            assert dialect.MAVLink(None).parse_char(rover.recv(999)).get_type() == "HEARTBEAT"


def test_a_run_holds_the_rover_when_its_loop_is_suspended_or_killed_and_uses_its_tilt(tmp_path):
    with FakeAutopilot(mode=MANUAL) as rover:
        config = tmp_path / "rover.toml"
        config.write_text(
            COURSE.read_text().replace('= "course', f'= "{COURSE.parent}/course') + "[mavlink]\navoid = true"
        )
        command = [sys.executable, "-m", "underfoot_tools", "run", "--config", config, "--mavlink", rover.address]
        rows = tmp_path / "out/frames.jsonl"
        with psutil.Popen([*command, "--budget-ms", "999", "--fps", "5", "--out", rows.parent]) as run:
            try:
                eventually(lambda: rows.exists() and '"tilt"' in rows.read_text(), 90)
                for fault in (run.suspend, run.kill):
                    run.resume()
                    eventually(lambda: _drives(rover))
                    fault()
                    eventually(lambda: rover.mode == HOLD)
            finally:
                run.kill()


def _drives(rover):
    """Starts the mission, as a pilot would, and says whether it then goes on."""
    rover.mode = AUTO
    time.sleep(0.6)
    return rover.mode == AUTO


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"PRX1_TYPE": 0, "AVOID_ENABLE": 1}, "set PRX1_TYPE to 2, set AVOID_ENABLE to 7"),
        ({"AVOID_MARGIN": 1, "AVOID_BACKUP_SPD": 0.75}, "set AVOID_BACKUP_SPD to 0, set AVOID_MARGIN to 1.7 or more"),
        ({"PRX1_TYPE": None}, "does not give PRX1_TYPE"),
    ],
)
def test_the_doctor_names_each_parameter_that_would_keep_it_from_stopping(parameters, cause):
    with FakeAutopilot() as rover:
        rover.parameters |= parameters
        config = config_with(mavlink_address=rover.address, mavlink_avoid=True)
        with pytest.raises(UnderfootError, match=cause):
            check_autopilot(config, level_grid(config))
        assert not rover.messages("COMMAND_LONG")


def test_the_doctor_checks_the_link(underfoot, tmp_path):
    def finding(address, more=""):
        (tmp_path / "v.toml").write_text(f'[mavlink]\naddress = "{address}"\n{more}')
        return underfoot.answering("", "doctor", "--config", tmp_path / "v.toml").stdout.splitlines()[-1]

    with FakeAutopilot(system=3) as rover:
        assert finding(rover.address).startswith("ok      autopilot  system 3 on /dev/")
        assert "only those of systems [3]" in finding(rover.address, "system = 4")
    assert "No such file" in finding("/dev/no-such-port")


def test_its_position_is_odometry_with_left_for_west():
    with udp_rover() as rover, linked(rover.address) as loop:

        def told():
            rover.send.attitude_send(0, 0, 0, 0, 0, 0, 0)
            rover.send.local_position_ned_send(0, 3, 4, 0, 0, 0, 0)
            return loop.vehicle.pose(time.monotonic()).place

        assert eventually(told)[:3] == pytest.approx((3, -4, 0))
