"""Nav2's parameters for one vehicle, with stock plugins only."""

import math
from typing import Any

import yaml

from underfoot import Config, CostGrid, Labeler, UnderfootError
from underfoot.outputs.messages import OBSTACLE_HEIGHT_M, STOP_RADIUS_M
from underfoot.products.class_limits import class_limits
from underfoot_tools.board.trial import level_grid

LAYER = "underfoot_layer"
SILENT_S = 0.3
SILENT_PERIODS = 3  # for a camera that is too slow for that
ADVICE = """\
Merge these into your nav2_params.yaml. Each list names the stock entries beside underfoot's; keep your own there.
The layer is apart from your lidar's, since a beam that passes over water would clear it."""


def parameters_for(config: Config) -> str:
    """As YAML."""
    grid = level_grid(config)
    if grid is None:
        raise UnderfootError(
            "Nav2 needs a cost grid; pass a --config with the calibration, ground.height_m and ground.pitch_deg"
        )
    silent_s = round(max(SILENT_S, SILENT_PERIODS / (config.source.fps or math.inf)), 2)
    layer = _layer(config, grid, silent_s)
    stamped = {"enable_stamped_cmd_vel": config.gate.stamped} if config.gate.enabled else {}
    nodes = {
        "local_costmap": {"local_costmap": _of_node(plugins=["voxel_layer", LAYER, "inflation_layer"], **layer)},
        "global_costmap": {
            "global_costmap": _of_node(plugins=["static_layer", "obstacle_layer", LAYER, "inflation_layer"], **layer)
        },
        "controller_server": _of_node(speed_limit_topic=config.ros.topic("speed_limit")),
        "collision_monitor": _of_node(**_monitor(config, silent_s), **stamped),
    }
    comments = [*ADVICE.splitlines(), *_classes(config), f"The camera sees the way from {grid.seen_from_m:.1f} m on."]
    header = "".join(f"# {' '.join(line.split())}\n" for line in comments)  # a class's name may hold a line break
    return header + yaml.dump(nodes, Dumper=_Plain, sort_keys=False, width=120).rstrip()


def _of_node(**parameters: Any) -> dict[str, Any]:
    return {"ros__parameters": parameters}


def _layer(config: Config, grid: CostGrid, silent_s: float) -> dict[str, Any]:
    # With the vehicle's own tilt, the grid reaches further than this one does.
    farthest = round(math.hypot(config.ground.range_m, config.ground.width_m / 2), 2)
    heights = {"min_obstacle_height": -1000.0, "max_obstacle_height": 1000.0}  # in odom, so hills count
    return {
        LAYER: {
            "plugin": "nav2_costmap_2d::ObstacleLayer",
            "enabled": True,
            "combination_method": 1,
            **heights,
            "observation_sources": "obstacles scan",
            "obstacles": {
                "topic": config.ros.topic("obstacles"),
                "data_type": "PointCloud2",
                "marking": True,
                "clearing": False,
                "obstacle_min_range": round(OBSTACLE_HEIGHT_M + 2 * STOP_RADIUS_M, 2),  # past the points that say stop
                "obstacle_max_range": farthest,
                "expected_update_rate": silent_s,
                **heights,
            },
            "scan": {
                "topic": config.ros.topic("scan"),
                "data_type": "LaserScan",
                "marking": False,
                "clearing": True,
                "inf_is_valid": False,
                "raytrace_min_range": math.ceil(100 * grid.scan.clear_from_m) / 100,
                "raytrace_max_range": farthest,
                **heights,
            },
        }
    }


def _monitor(config: Config, silent_s: float) -> dict[str, Any]:
    monitor = {
        "observation_sources": ["scan", "underfoot"],
        "underfoot": {
            "type": "pointcloud",
            "topic": config.ros.topic("obstacles"),
            "min_height": -1.0,
            "max_height": 1.0,
            "source_timeout": silent_s,
            "enabled": True,
        },
        "polygons": ["FootprintApproach", "UnderfootStop"],
        "UnderfootStop": {
            "type": "circle",
            "radius": round(3 * STOP_RADIUS_M, 2),
            "action_type": "stop",
            "min_points": 4,
            "enabled": True,
        },
    }
    return monitor | ({"cmd_vel_out_topic": config.ros.topic("cmd_vel_in")} if config.gate.enabled else {})


def _classes(config: Config) -> list[str]:
    classes = Labeler(config.model.name or "offroad").spec.classes
    _, speeds = class_limits(config.ground, classes)
    free = [f"{entry.name} at {speed:g} m/s" for entry, speed in zip(classes, speeds, strict=False) if speed]
    marked = [entry.name for entry, speed in zip(classes, speeds, strict=False) if not speed]
    return [f"Free: {', '.join(free)}.", f"Obstacles: {', '.join(marked)}."]


class _Plain(yaml.SafeDumper):
    """ROS's parser takes no aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True
