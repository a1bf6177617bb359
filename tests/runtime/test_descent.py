"""The simulated copter, and the closed loop that flies it down."""

import math

import pytest

from benchmarks.descents import summary
from benchmarks.flown_down import DESCENT, Outcome, fly_down, true_labels
from benchmarks.lockstep import Moved
from fakes import eventually, free_port
from underfoot import load_config
from underfoot.mavlink.address import LinkAddress
from underfoot.mavlink.link import Link
from underfoot.sim import descent
from underfoot.sim.copter_autopilot import copter_autopilot
from underfoot.sources.opening import open_source


@pytest.fixture
def from_lower_down(monkeypatch):
    monkeypatch.setattr(descent, "START_M", 25.0)
    monkeypatch.setattr(descent, "OFF_MIDDLE_M", 1.0)


def test_it_lands_on_the_site_that_it_first_chose(from_lower_down):
    outcome = fly_down(load_config(DESCENT), 0, true_labels)
    assert outcome.end == "touchdown" and outcome.off_centre_m < 1 and outcome.room_m > 4
    assert 5 < outcome.most_tilt_deg <= 20


def test_a_person_who_walks_in_aborts_it(from_lower_down):
    outcome = fly_down(load_config(DESCENT), 9, true_labels)
    assert outcome.end == "abort" and outcome.person_came and outcome.height_m > 2
    assert outcome.said.startswith("underfoot: hold, a person")


def test_a_person_steps_into_the_site_at_the_seeds_height():
    clock = Moved()
    flight = descent.Descent(1, clock)
    flight.copter.landing = True
    centre = flight.copter.goal
    while not any(abs(complex(*place) - centre) <= descent.SITE_M for place in flight.people()):
        clock.seconds += 0.05
        with flight.now() as copter:
            assert not copter.landed
    assert copter.height == pytest.approx(20, abs=0.5)


def test_the_source_tells_its_pose_and_hovers_unguided():
    source = open_source("sim:flight:down:4")
    frame = next(source.frames())
    assert source.kind == "thermal" and frame.pixels.shape == (512, 640) and frame.pixels.dtype == "uint16"
    assert frame.pose.altitude == 60 and 1 < math.hypot(*frame.pose.tilt) < 21 and frame.pose.place

    config = load_config(DESCENT, {"mavlink.address": f"udpin:127.0.0.1:{free_port()}"})
    link = Link(config.mavlink)
    with copter_autopilot(source.descent, LinkAddress.parse(config.mavlink.address)):
        (beat, *_) = eventually(lambda: [m for m in link.receive() if m.get_type() == "HEARTBEAT"])
    link.close()
    assert beat.custom_mode == 5 and source.descent.copter.height == 60


@pytest.mark.long
def test_a_run_guides_the_simulated_copter_into_its_landing():
    patient = {"source.fps": 4, "budget.ms": 9999, "budget.max_age_ms": 9999}
    loop = load_config(DESCENT, patient | {"mavlink.address": f"udpin:127.0.0.1:{free_port()}"}).loop(frames=240)
    flight = loop.source.descent
    for _ in loop:
        if flight.copter.landing or flight.aborted_at:  # a busy machine may rightly abort at once
            loop.stop()
    assert loop.summary.frames < 240


def test_the_summary_counts_what_went_wrong():
    figures = summary(
        [
            Outcome(seed=0, end="touchdown", off_centre_m=1.5, room_m=6),
            Outcome(seed=1, end="touchdown", off_centre_m=0.1, room_m=0.2, person_came=True),
            Outcome(seed=2, end="abort"),
            Outcome(seed=3, end="abort", person_came=True, height_m=4),
            Outcome(seed=4),
        ]
    )
    assert list(figures.values())[:8] == ["2", "1.50", "1 of 2", "0.2", "1 of 2", "4.0", "1", "1"]
