"""Real Zenoh clients on loopback, on ports of the test's own."""

import inspect
import json
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import zenoh
import zenoh.ext
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from fakes import Keeper, eventually, free_port, output_processes, write_calibration
from places import ROOT
from underfoot import Labeler, UnderfootError, load_config

EXAMPLES = ROOT / "examples"
TYPES = get_typestore(Stores.ROS2_JAZZY)
TYPES.register(get_types_from_msg("uint16 class_id\nstring class_name", "vision_msgs/msg/VisionClass"))
TYPES.register(
    get_types_from_msg(
        "std_msgs/Header header\nVisionClass[] class_map\nfloat32 threshold", "vision_msgs/msg/LabelInfo"
    )
)
TYPES.register(
    get_types_from_msg("std_msgs/Header header\nbool percentage\nfloat64 speed_limit", "nav2_msgs/msg/SpeedLimit")
)
# As ROS 2's own generator gives it.
LABEL_INFO_HASH = "RIHS01_3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"
OUTPUTS = {
    "labels",
    "confidence",
    "status",
    "grid",
    "speed_limits",
    "trail",
    "points",
    "scan",
    "obstacles",
    "speed_limit",
}


def session(mode, connect=(), listen=()):
    options = {"mode": mode, "connect": {"endpoints": connect}, "listen": {"endpoints": listen}}
    options["scouting"] = {"multicast": {"enabled": False}, "gossip": {"enabled": False}}
    return zenoh.open(zenoh.Config.from_json5(json.dumps(options)))


@pytest.fixture
def endpoint():
    return f"tcp/127.0.0.1:{free_port()}"


@pytest.fixture
def running(endpoint, tmp_path):
    @contextmanager
    def run(**changes):
        settings = {"source.address": "sim:", "ros.enabled": True, "ros.connect": [], "ros.listen": [endpoint]}
        settings |= {"mounting.calibration": str(write_calibration(tmp_path / "c.yaml", (320, 240), 256.0))}
        settings |= {"source.size": (320, 240), "ground.height_m": 1.4, "ground.pitch_deg": 4, "budget.ms": 1000}
        loop = load_config(None, settings | {key.replace("_", ".", 1): v for key, v in changes.items()}).loop()
        loop.sinks.append(Keeper())
        thread = threading.Thread(target=loop.run)
        thread.start()
        try:
            yield loop
        finally:
            loop.stop()
            thread.join()

    return run


def decoded(sample):
    package, name = re.search(r"/(\w+)::msg::dds_::(\w+)_/", str(sample.key_expr)).groups()
    return TYPES.deserialize_cdr(sample.payload.to_bytes(), f"{package}/msg/{name}")


def stamp(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def test_a_plain_client_decodes_every_message(running, endpoint):
    samples, latched = [], []
    with running(ros_domain=7, ros_shrink=2) as loop, session("client", [endpoint]) as client:
        eventually(lambda: loop.summary.statuses["ok"] > 2)
        client.declare_subscriber("7/underfoot/**", samples.append)
        history = zenoh.ext.HistoryConfig(detect_late_publishers=True)
        key = f"7/underfoot/label_info/vision_msgs::msg::dds_::LabelInfo_/{LABEL_INFO_HASH}"
        late = zenoh.ext.declare_advanced_subscriber(client, key, latched.append, history=history)
        eventually(lambda: latched and len(samples) > 100)
        tokens = [str(reply.ok.key_expr) for reply in client.liveliness().get("@ros2_lv/7/**")]
        late.undeclare()
    assert [entry.class_name for entry in decoded(latched[0]).class_map] == loop.labeler.classes
    by_stamp, numbers = {}, {}
    for sample in samples:
        message = decoded(sample)
        _, _, output, _, digest = str(sample.key_expr).split("/")
        assert digest == TYPES.hash_rihs01(message.__msgtype__)
        number, sent_ns, length, gid = struct.unpack("<qqB16s", sample.attachment.to_bytes())
        assert length == 16 and number > numbers.get(gid, 0) and 0 < sent_ns / 1e9 - stamp(message) < 5
        numbers[gid] = number
        by_stamp.setdefault(stamp(message), {})[output] = message
    assert len(numbers) == len(OUTPUTS) and len(tokens) == len(OUTPUTS) + 3
    publisher = r"\d+/MP/%/%/underfoot/(%underfoot)?%\w+/\w+::msg::dds_::\w+_/RIHS01_\w{64}/:1?:,1:,:,:,,"
    assert all(re.fullmatch(rf"@ros2_lv/7/[0-9a-f]+/0/(0/NN/%/%/underfoot|{publisher})", token) for token in tokens)

    at, whole = next((at, m) for at, m in by_stamp.items() if set(m) == OUTPUTS and m["status"].status[0].level == 0)
    report = next(report for report in loop.sinks[-1].reports if abs(report.unix_time - at) < 1e-5)
    np.testing.assert_array_equal(whole["labels"].data.reshape(120, 160), report.labels[1::2, 1::2])
    grid, cloud = whole["grid"], whole["points"]
    assert (whole["confidence"].encoding, cloud.height, cloud.width, cloud.header.frame_id) == (
        "mono8",
        120,
        160,
        "base_footprint",
    )
    assert cloud.data.view("f4").reshape(120, 160, 3)[-1, 80] == pytest.approx((2.5, 0, 0), abs=0.05)
    assert (grid.info.origin.position.y, grid.info.width) == (-5, 50) and (
        grid.data == report.ground.costs.ravel()
    ).all()


@pytest.mark.parametrize(
    ("middleware", "key"),
    [
        ("bridge", "ground/map"),
        ("rmw_zenoh_humble", "0/ground/map/sensor_msgs::msg::dds_::Image_/TypeHashNotSupported"),
    ],
)
def test_it_reaches_a_node_behind_a_router_that_starts_later(running, endpoint, middleware, key):
    settings = {"ros_connect": [endpoint], "ros_listen": [], "ros_topics": {"labels": "/ground/map"}}
    samples = []
    with (
        running(ros_middleware=middleware, **settings),
        session("router", listen=[endpoint]),
        session("peer", [endpoint]) as node,
    ):
        node.declare_subscriber(key, samples.append)
        eventually(lambda: samples)
    assert TYPES.deserialize_cdr(samples[0].payload.to_bytes(), "sensor_msgs/msg/Image").width == 320
    assert (samples[0].attachment is None) == (middleware == "bridge")


def test_a_topic_is_a_source_and_its_header_and_the_imus_tilt_carry_through(running, endpoint, scene):
    make, samples, frame = TYPES.types, [], scene[0][::2, ::2].copy()
    header = make["std_msgs/msg/Header"](make["builtin_interfaces/msg/Time"](5, 6), "left_eye")
    turn = make["geometry_msgs/msg/Quaternion"](0, np.sin(0.02), 0, np.cos(0.02))
    still = make["geometry_msgs/msg/Vector3"](0, 0, 0), np.zeros(9)
    messages = {
        "0/imu/sensor_msgs::msg::dds_::Imu_/x": make["sensor_msgs/msg/Imu"](header, turn, np.zeros(9), *still, *still),
        "0/cam/sensor_msgs::msg::dds_::Image_/x": make["sensor_msgs/msg/Image"](
            header, 240, 320, "bgr8", 0, 960, frame.ravel()
        ),
    }
    with (
        running(source_address="ros:/cam", source_wait=True, vehicle_imu="/imu", model_smooth=False) as loop,
        session("client", [endpoint]) as client,
    ):
        client.declare_subscriber("0/underfoot/labels/**", samples.append)

        def answered():
            header.stamp.nanosec += 1  # or the camera would count as frozen
            for key, message in messages.items():
                client.put(key, bytes(TYPES.serialize_cdr(message, message.__msgtype__)))
            tilted = any(report.pose.tilt for report in loop.sinks[-1].reports)
            return tilted and [
                message
                for message in map(decoded, samples)
                if (message.header.stamp.sec, message.header.frame_id) == (5, "left_eye")
            ]

        labels = eventually(answered)[-1]
        (outputs,) = output_processes()
        outputs.suspend()  # frames do not pass through it
        labelled = loop.summary.statuses["ok"]
        eventually(lambda: answered() and loop.summary.statuses["ok"] > labelled + 3)
        assert not loop.summary.sink_errors
        outputs.resume()
    np.testing.assert_array_equal(labels.data.reshape(240, 320), Labeler()(frame).labels)
    assert next(r.ground.tilt for r in loop.sinks[-1].reports if r.pose.tilt) == pytest.approx((np.degrees(0.04), 0))


def test_two_loops_share_an_endpoint_and_the_one_that_is_left_takes_it_over(running, endpoint):
    def heard(*namespaces):
        with session("client", [endpoint]) as client:
            seen = set()
            client.declare_subscriber("0/*/labels/**", lambda sample: seen.add(str(sample.key_expr).split("/")[1]))
            return eventually(lambda: seen == set(namespaces))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(endpoint.rpartition(":")[2]))) == 0

    with ExitStack() as front:
        front.enter_context(running(ros_namespace="/front"))
        with running(ros_namespace="/rear"):
            assert heard("front", "rear")
            front.close()
            eventually(listens)
            assert heard("rear")


def test_the_example_drives_on_ok_and_stops_on_silence(running, endpoint):
    with subprocess.Popen(
        [sys.executable, EXAMPLES / "subscribe.py", endpoint], stdout=subprocess.PIPE, text=True
    ) as child:
        watchdog = threading.Timer(60, child.kill)
        watchdog.start()
        with running():
            assert any(line.startswith("1.0 m/s: ok") for line in child.stdout)
        assert "0.0 m/s: silence\n" in child.stdout
        watchdog.cancel()
        child.kill()


def test_a_stalled_subscriber_holds_up_nothing(running, endpoint):
    script = f"import json, sys, time, zenoh\n{inspect.getsource(session)}\n"
    script += "s = session('client', sys.argv[1:]); s.declare_subscriber('0/**', id); print(flush=True); time.sleep(99)"
    command = [sys.executable, "-c", script, endpoint]
    with running() as loop, subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGSTOP)
        samples, before = [], loop.summary.frames
        with session("client", [endpoint]) as healthy:
            healthy.declare_subscriber("0/underfoot/status/**", samples.append)
            eventually(lambda: loop.summary.frames > before + 60)
        child.kill()
    assert len(samples) > 30 and not loop.summary.statuses["late"]


def test_it_never_listens_beyond_loopback():
    settings = {"source.address": "sim:", "ros.enabled": True, "ros.connect": [], "ros.listen": ["tcp/0.0.0.0:0"]}
    with pytest.raises(UnderfootError, match="loopback"):
        load_config(None, settings).loop()
    defaults = load_config()
    assert (
        all("/127.0.0.1:" in e for e in defaults.ros.listen + defaults.ros.connect)
        and defaults.view.host == "127.0.0.1"
    )


def test_the_cameras_place_is_a_static_transform(running, endpoint):
    latched = []
    with running(ground_pitch_deg=30, ground_left_m=0.2), session("client", [endpoint]) as client:
        history = zenoh.ext.HistoryConfig(detect_late_publishers=True)
        late = zenoh.ext.declare_advanced_subscriber(client, "0/tf_static/*/*", latched.append, history=history)
        (placed,) = decoded(eventually(lambda: latched)[0]).transforms
        late.undeclare()
    place, turn = placed.transform.translation, placed.transform.rotation
    assert (placed.header.frame_id, placed.child_frame_id, place.y, place.z) == ("base_footprint", "camera", 0.2, 1.4)
    right, _, ahead = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix().T
    np.testing.assert_allclose([right, ahead], [(0, -1, 0), (0.75**0.5, 0, -0.5)], atol=1e-9)


@pytest.mark.parametrize("others", [{}, {"ros_enabled": False}, {"output_own_process": False}])
def test_the_gate_works_over_zenoh(running, endpoint, others):
    vector, samples = TYPES.types["geometry_msgs/msg/Vector3"], []
    command = TYPES.types["geometry_msgs/msg/Twist"](vector(5, 0, 1), vector(1, 1, 0))
    with running(gate_enabled=True, source_fps=5, **others), session("client", [endpoint]) as client:
        client.declare_subscriber("0/underfoot/cmd_vel/**", samples.append)

        def answer_to(data):
            client.put("0/underfoot/cmd_vel_in/geometry_msgs::msg::dds_::Twist_/x", data)
            time.sleep(0.05)
            return samples and decoded(samples[-1])

        slowed = TYPES.types["geometry_msgs/msg/Twist"](vector(1, 0, 0), vector(0, 0, 0))
        eventually(lambda: answer_to(bytes(TYPES.serialize_cdr(command, command.__msgtype__))) == slowed)
        eventually(lambda: answer_to(b"no twist").linear.x == 0)
