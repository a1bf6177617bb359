"""A subscriber in a process of its own, for the `outputs` suite. It prints each label map's stamp and its arrival."""

import json
import struct
import sys
import time

import zenoh

arrivals: list[tuple[int, int]] = []


def take(sample: zenoh.Sample) -> None:
    now = time.time_ns()
    if "/labels/" in str(sample.key_expr):
        seconds, nanoseconds = struct.unpack_from("<iI", sample.payload.to_bytes(), 4)
        arrivals.append((seconds * 10**9 + nanoseconds, now))


link = {"mode": "client", "connect": {"endpoints": [sys.argv[1]]}, "scouting": {"multicast": {"enabled": False}}}
with zenoh.open(zenoh.Config.from_json5(json.dumps(link))) as session:
    session.declare_subscriber(sys.argv[2], zenoh.handlers.Callback(take, indirect=False))
    print(flush=True)
    sys.stdin.read()
print(json.dumps(arrivals))
