"""Simulated descents from 60 m in wind, of which every second has a person who walks into the site."""

import logging
import math
from collections.abc import Iterator, Sequence

from underfoot import load_config
from underfoot_tools.reports.tables import Table

from .common import Setup
from .flown_down import DESCENT, Outcome, fly_down, true_labels, whole_loop

CLEAR_M = 1.0  # of open ground with nobody on it, around a touchdown


def run(setup: Setup) -> Iterator[Table]:
    logging.getLogger("underfoot.control").setLevel(logging.ERROR)  # the tables say what it would
    config = load_config(DESCENT)
    summaries = []
    for name, eye in (("aerial-thermal", whole_loop), ("true labels", true_labels)):
        outcomes = [fly_down(config, seed, eye) for seed in range(setup.descents)]
        yield _each(name, outcomes)
        summaries.append((name, summary(outcomes)))
    rows = [[measure, *(figures[measure] for _, figures in summaries)] for measure in summaries[0][1]]
    yield Table(f"{setup.descents} descents", ["", *(name for name, _ in summaries)], rows, decimals=None)


def summary(outcomes: Sequence[Outcome]) -> dict[str, str]:
    touchdowns = [outcome for outcome in outcomes if outcome.end == "touchdown"]
    aborts = [outcome for outcome in outcomes if outcome.end == "abort"]
    entered = sum(outcome.person_came for outcome in outcomes)
    rightly = [outcome for outcome in aborts if outcome.person_came]
    farthest_m = max((outcome.off_centre_m for outcome in touchdowns), default=math.nan)
    return {
        "Touchdowns": str(len(touchdowns)),
        "Worst distance from the site's centre, m": f"{farthest_m:.2f}",
        "Touchdowns on clear ground": f"{sum(o.room_m >= CLEAR_M for o in touchdowns)} of {len(touchdowns)}",
        "Least room around a touchdown, m": f"{min((o.room_m for o in touchdowns), default=math.nan):.1f}",
        "Entered descents aborted": f"{len(rightly)} of {entered}",
        "Lowest of those, m": f"{min((o.height_m for o in rightly), default=math.nan):.1f}",
        "Needless aborts": str(len(aborts) - len(rightly)),
        "Descents with no site": str(sum(outcome.end == "no site" for outcome in outcomes)),
        "Descents with no end": str(sum(outcome.end == "no end" for outcome in outcomes)),
        "Greatest tilt, degrees": f"{max(outcome.most_tilt_deg for outcome in outcomes):.1f}",
    }


def _each(name: str, outcomes: Sequence[Outcome]) -> Table:
    header = ["Seed", "End", "Frames", "Lowest, m", "Off centre, m", "Room, m", "A person came", "Said"]
    rows = [[o.seed, o.end, o.frames, o.height_m, o.off_centre_m, o.room_m, o.person_came, o.said] for o in outcomes]
    return Table(f"Each descent, by {name}", header, rows, decimals=2)
