"""Asking an autopilot whether it is there, and set up to stop or to land."""

import time
from contextlib import closing

from underfoot import Config, CostGrid, UnderfootError
from underfoot.control.ardurover import ArduRover
from underfoot.control.commander import Commander
from underfoot.control.commanders import commander_for
from underfoot.control.sight import Sight
from underfoot.mavlink.link import Link

HEARING_S = 4.0
ANSWERING_S = 1.5  # also long enough for any other autopilot's heartbeat
ASK_EVERY_S = 0.5


def check_autopilot(config: Config, grid: CostGrid | None) -> str:
    """What was found, or an error with the remedy. It only reads."""
    with closing(Link(config.mavlink)) as link:
        commander = commander_for(link, config, Sight())
        _listen(link, commander)
    if not link.autopilot:
        others = f", only those of systems {sorted(link.other_systems)}" if link.other_systems else ""
        raise UnderfootError(
            f"no heartbeat of its autopilot came on {link.address}{others}; check the wiring, mavlink.baud and "
            "mavlink.system, and that the autopilot's port is set to MAVLink 2"
        )
    if link.other_systems and not config.mavlink.system:
        raise UnderfootError(f"several autopilots are on {link.address}; name yours in mavlink.system")
    found = f"system {link.autopilot[0]} on {link.address}"
    if not commander:
        return f"{found}; it is not commanded"
    if isinstance(commander, ArduRover):
        commander.grid = grid
    if complaint := commander.complaint():
        raise UnderfootError(complaint)
    if missing := commander.unanswered():
        feature = "precision landing" if config.mavlink.land else "avoidance"
        raise UnderfootError(
            f"{found} does not give {', '.join(missing)}; check the wire to it, and that its firmware has {feature}"
        )
    if config.mavlink.land:
        return f"{found} is set to land on a site"
    uncovered = "" if commander.parameters.get("FS_GCS_ENABLE") else ", but would drive on if this computer died"
    return f"{found} is set to stop for obstacles{uncovered}"


def _listen(link: Link, commander: Commander | None) -> None:
    deadline = time.monotonic() + HEARING_S
    asked_at = 0.0
    while (now := time.monotonic()) < deadline:
        was_known = link.autopilot
        for message in link.receive():
            if commander:
                commander.hear(message, now)
        if link.autopilot and not was_known:
            deadline = now + ANSWERING_S
        if now - asked_at >= ASK_EVERY_S:
            asked_at = now
            link.beat()
            if link.autopilot and commander:
                commander.ask_for_parameters()
