"""Follow underfoot without ROS, and stop the vehicle on anything but a fresh `ok`.

pip install eclipse-zenoh rosbags
python subscribe.py tcp/127.0.0.1:7448
"""

import json
import queue
import sys

import zenoh
from rosbags.typesys import Stores, get_typestore

SILENCE_S = 0.25
TYPES = get_typestore(Stores.ROS2_JAZZY)


def drive(speed: float, why: str) -> None:
    """Put your motors here."""
    print(f"{speed:.1f} m/s: {why}", flush=True)


endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp/127.0.0.1:7448"
link = {
    "mode": "client",
    "connect": {"endpoints": [endpoint], "timeout_ms": -1},
    "scouting": {"multicast": {"enabled": False}},
}
drive(0, "connecting")
with zenoh.open(zenoh.Config.from_json5(json.dumps(link))) as session:
    inbox: queue.SimpleQueue[zenoh.Sample] = queue.SimpleQueue()
    # For the label map, subscribe to 0/underfoot/labels/** and decode sensor_msgs/msg/Image.
    subscriber = session.declare_subscriber("0/underfoot/status/**", inbox.put)
    while True:
        try:
            sample = inbox.get(timeout=SILENCE_S)
        except queue.Empty:
            drive(0, "silence")
            continue
        if inbox.empty():  # only the newest counts
            status = TYPES.deserialize_cdr(sample.payload.to_bytes(), "diagnostic_msgs/msg/DiagnosticArray").status[0]
            row = {entry.key: json.loads(entry.value) for entry in status.values}
            drive(row["drive"]["speed_limit"], row["drive"]["reason"] or f"ok, free to {row['ground']['free_m']} m")
