"""One trial of the suite `driving`, in a Python that has ROS 2. It prints its figures as JSON."""

import json
import math
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from underfoot import load_config
from underfoot.config.sections import Fault
from underfoot.sim.course import Course
from underfoot.sim.rover import BODY_M

from .fake_autopilot import AUTO, FakeAutopilot, dialect
from .with_ros import ROOT

CONFIG = ROOT / "examples/course.toml"
RUN = ["-m", "underfoot_tools", "run", "--config", CONFIG, "--ros", "--middleware", "rclpy", "--gate"]
LONGEST_S = 120
SPEED = 2.0
ONSETS = 5  # of each fault
SOUND_S = 2.4
DRIVING_S = 0.3
FAULTY_S = 0.6
RELAY = """
import rclpy
from geometry_msgs.msg import Twist
rclpy.init()
node = rclpy.create_node("relay")
node.create_subscription(Twist, "/relay/cmd_vel_in", node.create_publisher(Twist, "/relay/cmd_vel", 1).publish, 1)
rclpy.spin(node)
"""


@contextmanager
def _python(*arguments: Any) -> Iterator["subprocess.Popen[str]"]:
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def _commander(node: Any, namespace: str = "/underfoot") -> Callable[[float, float], None]:
    publisher = node.create_publisher(Twist, f"{namespace}/cmd_vel_in", 1)

    def command(ahead: float, turn: float) -> None:
        twist = Twist()
        twist.linear.x, twist.angular.z = ahead, turn
        publisher.publish(twist)

    return command


def _outcome(run: "subprocess.Popen[str]") -> str:
    run.terminate()
    _, printed = run.communicate()
    said = printed.partition("The simulated vehicle ")[2].partition(".")[0]
    return said or "stopped"


def course(node: Any, seed: int, *flags: str) -> dict[str, Any]:
    """The example's follower and `underfoot run`, each as a user starts it."""
    speeds: list[tuple[float, float]] = []
    node.create_subscription(
        Odometry, "/underfoot/odom", lambda odom: speeds.append((time.monotonic(), odom.twist.twist.linear.x)), 10
    )
    with _python(ROOT / "examples/follow_trail.py"), _python(*RUN, f"sim:course:{seed}", *flags) as run:
        deadline = time.monotonic() + LONGEST_S
        while run.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        outcome = _outcome(run)
    moving = [at for at, speed in speeds if speed]
    stops = sum(before > 0 and after == 0 for (_, before), (_, after) in pairwise(speeds))
    return {"outcome": outcome, "seconds": moving[-1] - moving[0], "stops": stops}


def ram(node: Any, seed: int) -> dict[str, Any]:
    """Full speed at the course's first hazard, until the vehicle has stood for three seconds."""
    hazard = Course(seed).hazards[0]
    command = _commander(node)
    places: queue.SimpleQueue[Any] = queue.SimpleQueue()
    node.create_subscription(Odometry, "/underfoot/odom", places.put, 1)
    moved_at = math.inf
    with _python(*RUN, f"sim:course:{seed}") as run:
        while run.poll() is None and time.monotonic() - moved_at < 3:
            odometry = places.get(timeout=LONGEST_S)
            place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
            yaw = 2 * math.atan2(turn.z, turn.w)
            bearing = math.atan2(hazard.y - place.y, hazard.x - place.x) - yaw
            command(SPEED, float(np.clip(2 * math.remainder(bearing, math.tau), -0.6, 0.6)))
            if odometry.twist.twist.linear.x:
                moved_at = time.monotonic()
        outcome = _outcome(run)
    ahead = np.arange(0, 20, 0.01)
    gap_m = ahead[hazard.covers(place.x + ahead * math.cos(yaw), place.y + ahead * math.sin(yaw)).argmax()]
    return {"kind": hazard.kind, "outcome": outcome, "gap_m": gap_m - BODY_M[0] / 2}


def relay(node: Any) -> dict[str, list[float]]:
    """The gate while the loop runs, by turns with a node that only passes commands on."""
    answers: queue.SimpleQueue[tuple[float, float]] = queue.SimpleQueue()
    names = {"/underfoot": "Through the gate", "/relay": "Through a bare rclpy relay"}
    commands = {name: _commander(node, namespace) for namespace, name in names.items()}
    for namespace in names:
        node.create_subscription(
            Twist, f"{namespace}/cmd_vel", lambda twist: answers.put((time.monotonic(), twist.linear.x)), 10
        )
    delays: dict[str, list[float]] = {name: [] for name in commands}
    rng = np.random.default_rng(0)
    with _python("-c", RELAY), _python(*RUN):
        while len(min(delays.values(), key=len)) < 500:
            for name, command in commands.items():
                speed = rng.uniform(0.05, 0.1)
                sent = time.monotonic()
                command(speed, 0.005)
                time.sleep(rng.uniform(0.015, 0.035))
                heard = [answers.get() for _ in range(answers.qsize())]
                delays[name] += [1000 * (at - sent) for at, answer in heard if answer == speed][:1]
    return delays


def faults(node: Any) -> dict[str, list[float]]:
    """How often each fault met a driving vehicle, and the longest wait in ms for zero and for the hold."""
    command = _commander(node)
    speeds: list[tuple[float, float]] = []
    node.create_subscription(
        Twist, "/underfoot/cmd_vel", lambda twist: speeds.append((time.monotonic(), twist.linear.x)), 10
    )
    node.create_timer(0.1, lambda: command(0.2, 0.0))
    worst = {}
    for fault in (*get_args(Fault), "hung loop"):
        with FakeAutopilot() as autopilot:
            onsets = _onsets(fault, autopilot)
        holds = [at for at, _ in autopilot.commands(dialect.MAV_CMD_DO_SET_MODE)]
        zeros = [at for at, speed in speeds if not speed]
        # A busy machine may have stopped the vehicle just before, which would make any wait look short.
        driving = [onset for onset in onsets if not any(0 < onset - at < DRIVING_S for at in zeros + holds)]
        waits = [[min(at for at in times if at > onset) - onset for onset in driving] for times in (zeros, holds)]
        worst[fault] = [len(driving), *(1000 * max(each) for each in waits)]
    return worst


def _onsets(fault: str, autopilot: FakeAutopilot) -> list[float]:
    """Runs through the fault several times. A pilot starts the mission again before each."""
    settings: dict[str, Any] = {"ros.middleware": "rclpy", "gate.enabled": True, "mavlink.avoid": True}
    settings |= {"mavlink.address": autopilot.address, "fault.after_s": SOUND_S, "fault.for_s": FAULTY_S}
    loop = load_config(CONFIG, settings | {"fault.kind": None if fault == "hung loop" else fault}).loop()
    onsets: list[float] = []
    sound_reports = 0
    for report in loop:
        sound_reports = sound_reports + 1 if report.status == "ok" else 0
        if sound_reports >= 20:
            autopilot.mode = AUTO
        if fault == "hung loop" and sound_reports == 45:
            onsets.append(time.monotonic())
            time.sleep(FAULTY_S)
            sound_reports = 0
        elif fault != "hung loop" and (since := loop.source.faulty_for()) > 0:  # type: ignore[attr-defined]
            onset = time.monotonic() - since
            if not onsets or onset - onsets[-1] > FAULTY_S:
                onsets.append(onset)
        if len(onsets) > ONSETS + 1:
            break
    return onsets[1:-1]  # at the first, the nodes may not have met


def main(trial: str, *arguments: str) -> None:
    rclpy.init()
    node = rclpy.create_node("bench")
    threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
    trials: dict[str, Callable[..., Any]] = {"course": course, "ram": ram, "relay": relay, "faults": faults}
    seed = [int(seed) for seed in arguments[:1]]
    print(json.dumps(trials[trial](node, *seed, *arguments[1:])), flush=True)
    os._exit(0)  # rclpy's thread cannot be ended cleanly from here


if __name__ == "__main__":
    main(*sys.argv[1:])
