"""underfoot as its user starts it, among real rclpy nodes. tests/runtime/test_rclpy.py runs these."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2

from benchmarks.lockstep import COURSE
from driving import START, post
from fakes import eventually
from underfoot.sim.course import Course
from underfoot.sim.course_view import CourseView

TOPICS = {
    **dict.fromkeys(("labels", "confidence", "speed_limits"), Image),
    **dict.fromkeys(("points", "obstacles"), PointCloud2),
    "status": DiagnosticArray,
    "grid": OccupancyGrid,
    "trail": Path,
    "scan": LaserScan,
}
# A slow camera and wide limits, so that a busy test machine makes no fault of its own.
PATIENT = ["--fps", "5", "--budget-ms", "999", "--max-age-ms", "999"]
VEHICLE = f"""
[model]
name = "{COURSE.with_name("course.onnx")}"
[ground]
height_m = 1.0
pitch_deg = 15
ahead_m = 0.3
"""


@pytest.fixture
def node():
    rclpy.init()
    node = rclpy.create_node("robot")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    done = threading.Event()

    def spin():
        while not done.is_set():
            executor.spin_once(0.05)

    spinner = threading.Thread(target=spin)
    spinner.start()
    yield node
    done.set()
    spinner.join()
    node.destroy_node()
    rclpy.shutdown()


def listen(node, topics):
    heard = defaultdict(list)
    for name, kind in topics.items():
        node.create_subscription(kind, f"/underfoot/{name}", lambda message, name=name: heard[name].append(message), 5)
    return heard


@contextmanager
def running(config, *flags):
    command = [sys.executable, "-m", "underfoot_tools", "run", "--config", config, "--middleware", "rclpy", "--ros"]
    with psutil.Popen([*command, *PATIENT, *flags], stderr=subprocess.PIPE, text=True) as run:
        try:
            yield run
        finally:
            if run.poll() is None:
                run.kill()


def twist(ahead, turn=0.0):
    message = Twist()
    message.linear.x, message.angular.z = ahead, turn
    return message


@pytest.mark.parametrize("reliable", [True, False])
def test_images_and_their_calibration_go_in_and_every_topic_comes_out(node, tmp_path, reliable):
    course = Course(0)
    course.hazards = [post(3.0, 1.0)]
    size = (640, 480) if reliable else (160, 120)  # best effort loses large pictures
    view = CourseView(course, *size)
    qos = 1 if reliable else qos_profile_sensor_data
    images = node.create_publisher(Image, "/front/image_raw", qos)
    infos = node.create_publisher(CameraInfo, "/front/camera_info", qos)
    focal, middle = 0.6 * size[0], (np.array(size) - 1) / 2
    info = CameraInfo(width=size[0], height=size[1], distortion_model="plumb_bob", d=[0.0] * 5)
    info.k = [focal, 0.0, middle[0], 0.0, focal, middle[1], 0.0, 0.0, 1.0]
    camera_on = True

    def shoot():
        image = Image(width=size[0], height=size[1], encoding="bgr8", step=3 * size[0])
        image.data.frombytes(view.render(START).frame.tobytes())
        image.header.stamp, image.header.frame_id = node.get_clock().now().to_msg(), "front_optical"
        if camera_on:
            images.publish(image)
            infos.publish(info)

    node.create_timer(0.2, shoot)
    heard = listen(node, TOPICS)
    config = tmp_path / "vehicle.toml"
    config.write_text(VEHICLE + '[mounting]\ncamera_info = "/front/camera_info"\n[source]\nwait = true')
    with running(config, "ros:/front/image_raw") as run:
        eventually(lambda: set(heard) == set(TOPICS) and np.isfinite(heard["scan"][-1].ranges).any(), 120)
        scan = next(scan for scan in reversed(heard["scan"]) if np.isfinite(scan.ranges).any())
        camera_on = False
        eventually(lambda: heard["status"][-1].status[0].message == "stale" and heard["obstacles"][-1].width == 12)
        run.terminate()
        printed = run.communicate()[1]
    assert run.returncode == 0 and printed.count("is left out, since this ROS 2 lacks") == 3, printed
    labels = next(labels for labels in heard["labels"] if labels.header.frame_id == "front_optical")
    assert (labels.width, labels.height) == size and scan.header.frame_id == "base_footprint"
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert angles[-1] == pytest.approx(scan.angle_max, abs=1e-4)
    assert np.interp(np.arctan2(1, 3), angles, scan.ranges) < 3.3 and np.interp(-0.32, angles, scan.ranges) > 5
    row = {entry.key: json.loads(entry.value) for entry in heard["status"][-1].status[0].values}
    assert not row["drive"]["go"]


def test_commands_drive_the_simulator_and_zero_follows_a_hung_or_dead_loop(node):
    heard = listen(node, {"cmd_vel": Twist, "odom": Odometry, "depth": Image})
    commands = node.create_publisher(Twist, "/underfoot/cmd_vel_in", 1)
    timer = node.create_timer(0.05, lambda: commands.publish(twist(0.2, 0.01)))

    def is_at(speed):
        return heard["cmd_vel"] and heard["cmd_vel"][-1] == twist(speed, speed / 20)

    with running(COURSE, "--gate") as run:
        eventually(lambda: is_at(0.2) and heard["depth"] and heard["odom"][-1].twist.twist.linear.x == 0.2, 120)
        assert heard["depth"][-1].encoding == "32FC1" and heard["odom"][-1].child_frame_id == "base_footprint"
        for fault, mend in ((timer.cancel, timer.reset), (run.suspend, run.resume)):
            fault()
            eventually(lambda: is_at(0.0))
            mend()
            eventually(lambda: is_at(0.2))
        run.kill()
        eventually(lambda: is_at(0.0) and not node.count_publishers("/underfoot/cmd_vel"))


def test_stamped_commands_keep_their_clock_and_a_setup_script_is_entered(node, tmp_path):
    heard = listen(node, {"cmd_vel": TwistStamped})
    commands = node.create_publisher(TwistStamped, "/underfoot/cmd_vel_in", 1)
    command = TwistStamped(twist=twist(-9.0))
    command.header.stamp.sec, command.header.frame_id = 77, "base_link"
    node.create_timer(0.05, lambda: commands.publish(command))
    setup = tmp_path / "it's $(my) setup.bash"
    setup.write_text(f"export ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}")
    config = tmp_path / "vehicle.toml"
    calibration = f'[mounting]\ncalibration = "{COURSE.with_name("course-camera.yaml")}"'
    config.write_text(f'{VEHICLE}{calibration}\n[gate]\nenabled = true\nstamped = true\n[ros]\nsetup = "{setup}"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", "1")
        with running(config, "sim:course"):
            eventually(lambda: heard["cmd_vel"] and heard["cmd_vel"][-1].twist.linear.x == pytest.approx(-0.3), 120)
            time.sleep(0.1)
            header = heard["cmd_vel"][-1].header
    assert (header.stamp.sec, header.frame_id) == (77, "base_link")


def test_the_simulators_depth_and_odometry_come_back_in(node):
    heard = listen(node, {"status": DiagnosticArray, "grid": OccupancyGrid})
    with running(COURSE, "--depth", "/underfoot/depth", "--odometry", "/underfoot/odom"):
        eventually(lambda: heard["status"] and heard["status"][-1].status[0].message == "ok", 120)
    row = {entry.key: json.loads(entry.value) for entry in heard["status"][-1].status[0].values}
    assert row["pose"]["place"][0] == 0 and row["ground"]["range_m"] == 7  # flat ground would end at 6.6 m
