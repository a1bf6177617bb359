"""Follows the trail, and steers round what lies on it. It leaves the braking to the gate.

As a ROS 2 node, in two terminals that have sourced ROS:

underfoot run --config examples/course.toml --ros --middleware rclpy --gate
python examples/follow_trail.py
"""

import contextlib

import numpy as np

SPEED = 2.0  # m/s
CURVATURES = np.linspace(-0.3, 0.3, 41)  # of the arcs to choose from, in 1/m
BERTH_M = 0.9  # to keep between an arc and any obstacle
LOOK_AHEAD_M = 4.0
FAR_M = 6.0  # an arc that is free for this far is as good as any
DETOUR_COST_M = 8.0  # for each 1/m of curvature away from the trail
LETHAL = 100


def steer(costs, cell_m, origin):
    """The speed and the rate of turn for a cost grid, in which the trail costs 0 and other ground more."""
    rows, columns = np.indices(costs.shape)
    x = origin[0] + (columns + 0.5) * cell_m
    y = origin[1] + (rows + 0.5) * cell_m
    distance = np.hypot(x, y)

    trail = (costs == 0) & (np.abs(distance - LOOK_AHEAD_M) < 1)
    to_trail = 2 * y[trail].mean() / LOOK_AHEAD_M**2 if trail.any() else 0.0

    lethal = costs == LETHAL
    aside = y[lethal] - CURVATURES[:, None] * distance[lethal] ** 2 / 2  # of each obstacle from each arc, nearly
    crowding = np.maximum(1 - np.abs(aside) / BERTH_M, 0) * np.maximum(FAR_M - distance[lethal], 0)
    cost = 4 * crowding.max(axis=1, initial=0) + DETOUR_COST_M * np.abs(CURVATURES - to_trail)
    return SPEED, SPEED * float(CURVATURES[cost.argmin()])


def main():
    import rclpy
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import OccupancyGrid

    rclpy.init()
    node = rclpy.create_node("follow_trail")
    commands = node.create_publisher(Twist, "/underfoot/cmd_vel_in", 1)

    def follow(grid):
        costs = np.reshape(grid.data, (grid.info.height, grid.info.width))
        corner = grid.info.origin.position
        command = Twist()
        command.linear.x, command.angular.z = steer(costs, grid.info.resolution, (corner.x, corner.y))
        commands.publish(command)

    node.create_subscription(OccupancyGrid, "/underfoot/grid", follow, 1)
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
