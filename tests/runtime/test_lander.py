"""What goes to a copter. The rules are tried on a clock of their own, and the link with a fake and MAVSDK."""

import logging
import math
import time

import numpy as np
import pytest
from pymavlink import mavutil

from autopilots import decoded_by_mavsdk, reporting
from benchmarks.fake_autopilot import FakeArduCopter, FakePx4, dialect
from benchmarks.flown_down import DESCENT, WireEnd
from benchmarks.lockstep import report_with
from fakes import eventually, free_port
from underfoot import Loop, Result, UnderfootError, load_config
from underfoot.build import mounting_of
from underfoot.control.checks import check_control
from underfoot.control.lander import Lander
from underfoot.control.sight import Sight
from underfoot.mavlink.link import Link
from underfoot.products.base import Observation
from underfoot.products.survey import Site, Survey
from underfoot.sim.landscape import CLASSES, Viewpoint
from underfoot.vehicle.mavlink import Telemetry
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose, Vehicle
from underfoot_tools.board.autopilot_check import check_autopilot

ARDUPILOT, PX4 = dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, dialect.MAV_AUTOPILOT_PX4
ON_GROUND, IN_AIR, TAKING_OFF, LANDING = 1, 2, 3, 4
# The modes' numbers are pymavlink's, but for PX4's Precision Land, which it lacks.
MODES = {
    ARDUPILOT: {name: number for number, name in mavutil.mode_mapping_acm.items()},
    PX4: {name: main << 16 | sub << 24 for name, (_, main, sub) in (mavutil.px4_map | {"PRECLAND": (0, 4, 9)}).items()},
}
HOLDS = {ARDUPILOT: (1, MODES[ARDUPILOT]["BRAKE"], 0), PX4: (1, *mavutil.px4_map["LOITER"][1:])}
# Nose down and left side down, 100 m north and 200 m east, and facing west.
POSE = Pose(tilt=(15.0, -10.0), altitude=20.0, place=Place(100, -200, 90, 0, 0))
FRAME_S = 0.125


def site(number=1, ahead=4.0, left=3.0, down=20.0):
    return Survey(sites=(Site(x=0, y=0, radius=9, ahead_m=ahead, left_m=left, down_m=down, number=number),))


def report_of(survey, now, status="ok", fps=1 / FRAME_S, pose=POSE):
    labels = np.zeros((2, 2), np.uint8)
    result = Result(labels, labels, np.zeros((1, 1, 1), np.float32))
    seen = Observation(result=result, pixels=None, usable=True, captured=now, pose=pose, earlier={})
    return report_with(seen, {"aerial": survey}, status, fps=fps)


class Bench:
    """A Lander that has seen a site for a moment, while a pilot hovered. Its autopilot obeys nothing."""

    def __init__(self, firmware=ARDUPILOT, kind=dialect.MAV_TYPE_HEXAROTOR):
        up, down = bytearray(), bytearray()
        config = load_config(DESCENT)
        self.now, self.firmware, self.kind = 0.0, firmware, kind
        self.state = {"mode": "LOITER", "landed": IN_AIR, "armed": True, "system": dialect.MAV_STATE_ACTIVE}
        self._wire = WireEnd(up, down)
        self._send = dialect.MAVLink(self._wire, 1, 1)
        self._link, self._sight = Link(config.mavlink, WireEnd(down, up)), Sight()
        self.lander = Lander(self._link, config, self._sight)
        self.fly(1)

    def fly(self, frames=8, survey=None, status="ok", *, beats=True, pose=POSE, **state):
        """The targets, modes and texts that these frames bring. With no status, the loop hangs."""
        self.state |= state
        for _ in range(frames):
            self._tell(beats)
            if status:
                self.see(report_of(survey or site(), self.now, status, pose=pose))
            for _ in range(5):
                self.lander.act(self.now)
                self.now += FRAME_S / 5
        return self.sent()

    def see(self, report):
        self._sight.see(report)
        self.lander.see(report)

    def sent(self):
        messages = self._send.parse_buffer(self._wire.read()) or []
        kinds = ("LANDING_TARGET", "COMMAND_LONG", "STATUSTEXT")
        targets, commands, texts = ([m for m in messages if m.get_type() == kind] for kind in kinds)
        assert all(command.command == dialect.MAV_CMD_DO_SET_MODE for command in commands)
        return targets, [(c.param1, c.param2, c.param3) for c in commands], [text.text for text in texts]

    def _tell(self, beats):
        if beats:
            mode = MODES[self.firmware][self.state["mode"]]
            self._send.heartbeat_send(
                self.kind, self.firmware, 1 + 128 * self.state["armed"], mode, self.state["system"]
            )
        self._send.extended_sys_state_send(0, self.state["landed"])
        self._send.local_position_ned_send(0, 100, 200, -30, 0, 0, 0)
        for message in self._link.receive():
            self.lander.hear(message, self.now)


def landing(firmware=ARDUPILOT, **state):
    bench = Bench(firmware)
    targets, holds, texts = bench.fly(**{"mode": "LAND", "landed": LANDING} | state)
    assert len(targets) >= 10 and not holds and not texts  # in a second, from a camera of 8 frames
    return bench


@pytest.mark.parametrize(
    ("firmware", "mode"),
    [(ARDUPILOT, mode) for mode in ("LAND", "RTL", "AUTO", "SMART_RTL", "AUTO_RTL")]
    + [(PX4, mode) for mode in ("LAND", "PRECLAND", "RTL", "MISSION")],
)
def test_a_withdrawn_site_aborts_until_it_is_obeyed_with_one_line_of_text(firmware, mode):
    bench = landing(firmware, mode=mode)
    withdrawn = Survey(reason="a person is on the site")
    assert bench.fly(1, withdrawn) == ([], [HOLDS[firmware]], ["underfoot: hold, a person is on the site"])
    assert bench.fly(5, site(2)) == ([], [HOLDS[firmware]] * 5, [])
    targets, holds, texts = bench.fly(8, site(2), mode="LOITER" if firmware == PX4 else "BRAKE", landed=IN_AIR)
    assert targets and not holds and not texts
    assert bench.fly(8, site(2), mode=mode, landed=LANDING)[1:] == ([], [])  # a person has begun another landing


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ({"survey": site(2)}, "the site is lost"),
        ({"survey": site(ahead=6, left=0, down=5)}, "it lands beside the site"),
        ({"pose": Pose(tilt=(0, 0), altitude=20)}, "no attitude or position comes"),
        ({"status": None}, "stale: the loop gives no results"),
        *[({"status": status}, f"{status}: as the trial says") for status in ("blind", "stale", "unfamiliar", "late")],
    ],
)
def test_any_doubt_aborts_and_the_landing_does_not_resume(frames, reason):
    bench = landing()
    _, holds, texts = bench.fly(2, **frames)
    assert holds and texts == [f"underfoot: hold, {reason}"]
    assert bench.fly(8) == ([], [HOLDS[ARDUPILOT]] * 8, [])


def test_a_landing_with_no_site_is_aborted():
    nothing = Survey(reason="no clear ground is large enough")
    bench = Bench()
    assert bench.fly(2, nothing) == ([], [], [])
    assert bench.fly(1, nothing, mode="LAND")[2] == ["underfoot: hold, no clear ground is large enough"]


def test_one_late_frame_is_borne():
    bench = landing()
    bench.see(report_of(site(), bench.now - FRAME_S / 2, "late"))
    bench.lander.act(bench.now)
    targets, holds, _ = bench.fly(8)
    assert len(targets) >= 10 and not holds


@pytest.mark.parametrize(
    ("firmware", "state"),
    [
        *[(ARDUPILOT, {"mode": mode}) for mode in ("STABILIZE", "ALT_HOLD", "LOITER", "POSHOLD", "GUIDED")],
        *[(PX4, {"mode": mode}) for mode in ("MANUAL", "POSCTL", "OFFBOARD")],
        (ARDUPILOT, {"mode": "RTL", "landed": IN_AIR}),
        (PX4, {"mode": "MISSION", "landed": TAKING_OFF}),
        (PX4, {"landed": ON_GROUND}),
        (ARDUPILOT, {"system": dialect.MAV_STATE_STANDBY}),
        (ARDUPILOT, {"armed": False}),
    ],
)
def test_a_pilot_a_cruise_and_a_landed_aircraft_are_left_alone(firmware, state):
    assert landing(firmware).fly(4, status="blind", **state) == ([], [], [])


def test_nothing_is_sent_once_heartbeats_have_ceased():
    bench = landing()
    bench.fly(20, beats=False)
    assert bench.fly(2, beats=False) == bench.fly(2, status="blind", beats=False) == ([], [], [])


@pytest.mark.parametrize("firmware", [ARDUPILOT, PX4])
def test_a_failsafe_is_guided_but_never_held_nor_sent_to_another_site(firmware):
    bench = landing(firmware, system=dialect.MAV_STATE_CRITICAL)
    assert bench.fly(3, Survey(reason="a person is near")) == ([], [], ["underfoot: unguided, a person is near"])
    assert bench.fly(8, site(2)) == ([], [], [])


def test_a_failsafe_ends_the_requests_to_hold():
    bench = landing()
    assert bench.fly(2, status="blind")[1]
    assert not bench.fly(8, status="blind", system=dialect.MAV_STATE_CRITICAL)[1]


@pytest.mark.parametrize(("down", "aborts"), [(0.8, True), (0.7, False)])
def test_the_last_of_the_way_down_is_not_aborted(down, aborts):
    bench = landing()
    bench.fly(1, site(ahead=0, left=0, down=down))
    assert bool(bench.fly(8, status="blind")[1]) == aborts


@pytest.mark.parametrize("kind", [dialect.MAV_TYPE_FIXED_WING, dialect.MAV_TYPE_GROUND_ROVER])
def test_only_a_copter_is_commanded(kind):
    bench = Bench(kind=kind)
    assert bench.fly(mode="LAND") == bench.fly(status="blind") == ([], [], [])
    assert "is for an ArduCopter or a PX4 copter" in bench.lander.complaint()


def linked(copter):
    config = load_config(DESCENT, {"mavlink.address": copter.address})
    return reporting(config, lambda status, fps: report_of(site(), time.monotonic(), status, fps))


def target_by_mavsdk(copter):
    with copter, linked(copter):
        eventually(lambda: copter.messages("LANDING_TARGET") and copter.messages("HEARTBEAT"))
    fields = decoded_by_mavsdk(copter.raw, "LANDING_TARGET")
    assert fields["position_valid"] == 1 and fields["distance"] == pytest.approx(math.hypot(4, 3, 20), abs=1e-3)
    return fields["frame"], np.array([fields[axis] for axis in "xyz"])


def test_arducopter_gets_the_site_on_its_own_tilted_axes():
    frame, in_body = target_by_mavsdk(FakeArduCopter(mode=MODES[ARDUPILOT]["LOITER"]))
    turn = Viewpoint(x=0, y=0, height=20, pitch_deg=15, roll_deg=-10).turn()
    assert frame == 12 and turn @ (in_body * (1, -1, -1)) == pytest.approx((4, 3, -20), abs=1e-3)
    assert in_body[0] > 9  # a nose that is down makes the belly look back


def test_px4_gets_the_site_from_its_origin():
    frame, place = target_by_mavsdk(FakePx4(mode=MODES[PX4]["POSCTL"]))
    assert frame == 1 and place == pytest.approx((97, 196, -10), abs=1e-3)


@pytest.mark.parametrize(("fake", "firmware", "hold"), [(FakeArduCopter, ARDUPILOT, "BRAKE"), (FakePx4, PX4, "LOITER")])
def test_a_missions_landing_is_aborted_when_underfoot_ends(fake, firmware, hold):
    with fake(mode=MODES[firmware]["RTL"]) as copter:
        with linked(copter):
            eventually(lambda: copter.messages("LANDING_TARGET"))
            copter.landed_state = LANDING
            before = len(copter.messages("LANDING_TARGET"))
            eventually(lambda: len(copter.messages("LANDING_TARGET")) > before + 15)
        eventually(lambda: copter.mode == MODES[firmware][hold] and copter.messages("STATUSTEXT"))
    assert [message.text for message in copter.messages("STATUSTEXT")] == ["underfoot: hold, it has stopped"]


def test_a_run_names_a_wrong_parameter(caplog):
    with FakeArduCopter(mode=0) as copter, caplog.at_level(logging.WARNING):
        copter.parameters["PLND_TYPE"] = 2
        with linked(copter):
            eventually(lambda: "may not land on its site; set PLND_TYPE to 1" in caplog.text)


@pytest.mark.parametrize(
    ("parameters", "finding"),
    [
        ({"PLND_ENABLED": 0, "PLND_STRICT": 2}, "set PLND_ENABLED to 1, set PLND_STRICT to 0$"),
        ({"PLND_ENABLED": None}, "does not give PLND_ENABLED.*precision landing"),
    ],
)
def test_the_doctor_names_what_would_keep_it_from_its_site(parameters, finding):
    with FakeArduCopter(mode=0) as copter:
        copter.parameters |= parameters
        with pytest.raises(UnderfootError, match=finding):
            check_autopilot(load_config(DESCENT, {"mavlink.address": copter.address}), None)
        assert not copter.messages("COMMAND_LONG")


def test_the_doctor_reads_px4s_integers():
    with FakePx4(mode=0) as copter:
        copter.parameters["RTL_PLD_MD"] = 2
        assert "is set to land" in check_autopilot(load_config(DESCENT, {"mavlink.address": copter.address}), None)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mavlink.address": None}, "mavlink.land needs mavlink.address"),
        ({"mavlink.avoid": True}, "found both"),
        ({"aerial.enabled": False}, "needs landing sites"),
        ({"mounting.calibration": None}, "needs the camera's calibration"),
        ({"aerial.metres_per_pixel": 0.1}, "remove aerial.metres_per_pixel"),
        ({"source.odometry": "/odom"}, "remove source.odometry"),
    ],
)
def test_settings_that_could_not_land_are_refused(settings, cause):
    calibration = str(DESCENT.with_name("descent-camera.yaml"))
    sound = {"mavlink.land": True, "mavlink.address": "udpin:127.0.0.1:9", "mounting.calibration": calibration}
    config = load_config(None, sound | settings)
    with pytest.raises(UnderfootError, match=cause):
        check_control(config, mounting_of(config), list(CLASSES.values()))


def test_a_run_needs_a_model_that_knows_landable_ground():
    config = load_config(None, {"mavlink.land": True, "mavlink.address": f"udpin:127.0.0.1:{free_port()}"})
    with pytest.raises(UnderfootError, match="a model that has a landable class"):
        Loop("sim:", "offroad", config=config)


def test_a_tilted_range_finder_gives_the_height():
    vehicle, autopilot = Vehicle(), dialect.MAVLink(None)
    telemetry = Telemetry(vehicle.hear)
    telemetry.hear(autopilot.attitude_encode(0, 0, math.radians(-20), 0, 0, 0, 0), 5.0)
    telemetry.hear(autopilot.distance_sensor_encode(0, 10, 9000, 5321, 0, 0, 25, 0), 5.0)
    assert vehicle.pose(5.0).altitude == pytest.approx(50, abs=0.01)
