"""The printed parameters, applied to our messages by the rules of Nav2's source. Nav2 itself is not run."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from benchmarks.lockstep import COURSE, report_of
from driving import config_with, ground_of, labels_with, post
from underfoot.outputs.messages import Messages

CONFIG = config_with()
GROUND = ground_of(CONFIG)
MESSAGES = Messages(SimpleNamespace(settings=CONFIG))


@pytest.fixture(scope="module")
def printed(underfoot):
    return underfoot("nav2", "--config", COURSE)


def parameters(printed, node):
    nodes = yaml.safe_load(printed)[node]
    return nodes.get(node, nodes)["ros__parameters"]


def points_of(report):
    return MESSAGES.obstacles(report).data.view(np.float32).reshape(-1, 3)


def marked(points, source):
    distances = np.linalg.norm(points, axis=1)
    in_range = (distances >= source["obstacle_min_range"]) & (distances < source["obstacle_max_range"])
    return points[in_range & (points[:, 2] >= source["min_obstacle_height"])]


def stops(points, monitor):
    circle = monitor["UnderfootStop"]
    return (np.hypot(*points.T[:2]) < circle["radius"]).sum() >= circle["min_points"]


def test_only_stock_plugins_and_our_own_topics_are_named(printed):
    assert set(re.findall(r"plugin: (\S+)", printed)) == {"nav2_costmap_2d::ObstacleLayer"} and "&" not in printed
    assert set(re.findall(r"topic: /underfoot/(\S+)", printed)) == {"scan", "obstacles", "speed_limit"}
    assert "# Obstacles: high_vegetation, sky, puddle, obstacle" in printed


def test_an_obstacle_is_marked_and_the_unseen_near_ground_is_not_cleared(printed):
    layer = parameters(printed, "local_costmap")["underfoot_layer"]
    report = report_of(GROUND, labels_with(post(3, 1)), 0)
    points = marked(points_of(report), layer["obstacles"])
    assert points[np.hypot(*points.T[:2]).argmin(), :2] == pytest.approx((2.75, 0.9), abs=0.25)
    assert not stops(points_of(report), parameters(printed, "collision_monitor"))
    assert layer["scan"]["raytrace_min_range"] >= report.ground.scan.clear_from_m >= report.ground.seen_from_m
    assert not layer["scan"]["marking"] and not layer["obstacles"]["clearing"]
    scan = MESSAGES.scan(report)
    assert np.nanmax(scan.ranges) < scan.range_max and scan.ranges.dtype == np.float32


@pytest.mark.parametrize("status", ["late", "stale", "blind", "unfamiliar"])
def test_any_other_status_stops_the_monitor_and_leaves_the_costmap_alone(printed, status):
    report = report_of(GROUND, labels_with(), 0, status)
    assert stops(points_of(report), parameters(printed, "collision_monitor"))
    assert not len(marked(points_of(report), parameters(printed, "global_costmap")["underfoot_layer"]["obstacles"]))
    assert np.isnan(MESSAGES.scan(report).ranges).all() and 0 < MESSAGES.speed_limit(report).speed_limit < 0.05


def test_the_speed_limit_is_never_the_zero_that_lifts_it():
    reports = [report_of(GROUND, labels_with(*things), 0) for things in ([], [post(1.5, 0)])]
    assert [MESSAGES.speed_limit(report).speed_limit for report in reports] == [2, 0.3]


def test_it_follows_the_config(underfoot, tmp_path):
    text = COURSE.read_text().replace('= "course', f'= "{COURSE.parent}/course')
    (tmp_path / "v.toml").write_text(text + '[gate]\nenabled = true\n[ros]\nnamespace = "/front"')
    monitor = parameters(underfoot("nav2", "--config", tmp_path / "v.toml"), "collision_monitor")
    assert (monitor["cmd_vel_out_topic"], monitor["underfoot"]["topic"]) == ("/front/cmd_vel_in", "/front/obstacles")
    assert "needs a cost grid" in underfoot.fails("nav2")
