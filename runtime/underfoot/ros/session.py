"""A Zenoh session, which all of a process's nodes with the same endpoints share."""

import atexit
import json
import re
import threading
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

import zenoh

from underfoot.config.sections import RosConfig
from underfoot.errors import ConfigError, UnderfootError
from underfoot.system.redaction import redacted, scrubbed

from .listening import claim_to_listen

LOOPBACK = r"tcp/(127\.\d+\.\d+\.\d+|localhost|\[::1\]):\d+|unixsock-stream/.+"
KEEP_TRYING = {"timeout_ms": -1, "exit_on_failure": False}


class Session:
    def __init__(self, settings: RosConfig, guest: bool) -> None:
        beyond = [endpoint for endpoint in settings.listen if not re.fullmatch(LOOPBACK, endpoint)]
        if beyond:
            raise ConfigError(
                f"expected ros.listen to be on loopback, found {redacted(beyond[0])}; it has no authentication, "
                "so let a Zenoh router face the network and name that in ros.connect"
            )
        with ExitStack() as claim:
            is_first = claim.enter_context(claim_to_listen(settings.listen))
            self.zenoh = _opened(settings, guest=guest or not is_first)
            self._claim = claim.pop_all()
        self.endpoints = (settings.connect, settings.listen)
        self.users = 0
        self.entity_ids = count()
        atexit.register(self.close)  # or its threads would keep Python from ending

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._claim, suppress(zenoh.ZError):  # as when a stalled subscriber takes no farewell
            self.zenoh.close()


_sessions: dict[tuple[tuple[str, ...], ...], Session] = {}
_lock = threading.RLock()


def take_session(settings: RosConfig, guest: bool) -> Session:
    with _lock:
        session = _sessions.get((settings.connect, settings.listen)) or Session(settings, guest)
        _sessions[session.endpoints] = session
        session.users += 1
        return session


def give_back(session: Session) -> None:
    with _lock:
        session.users -= 1
        if session.users == 0:
            del _sessions[session.endpoints]
            session.close()


def _opened(settings: RosConfig, *, guest: bool) -> zenoh.Session:
    options: dict[str, Any] = {
        # A ROS router passes nothing between peers that have not met, and a client cannot listen.
        "mode": "router",
        "listen": {"endpoints": settings.listen},
        "connect": {"endpoints": settings.connect, **KEEP_TRYING},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}, "delay": 0},
        "open": {"return_conditions": {"connect_scouted": False, "declares": False}},
        "timestamping": {"enabled": True},
        "transport": {
            "shared_memory": {"enabled": False},
            "link": {"tx": {"queue": {"size": {"data": 16}}}},  # of 64 KB each, so that a map is queued without a wait
        },
    }
    if guest:  # it joins whichever session listens, and takes over if that one ends
        options["listen"] |= KEEP_TRYING
        options["connect"]["endpoints"] += settings.listen
    try:
        return zenoh.open(zenoh.Config.from_json5(json.dumps(options)))
    except zenoh.ZError as error:
        detail = scrubbed(re.sub(r" at /\S+", "", str(error)), *settings.connect, *settings.listen)[:200]
        raise UnderfootError(f"cannot start Zenoh ({detail}); check ros.connect, and that ros.listen is free") from None
