"""ros2 launch underfoot_ros underfoot.launch.py config:=/path/to/vehicle.toml"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch.substitutions import LaunchConfiguration

# It waits for a camera that is missing, and says stop meanwhile.
FLAGS = ["--ros", "--middleware", "rclpy", "--wait"]


def generate_launch_description():
    command = [LaunchConfiguration("program"), "run", "--config", LaunchConfiguration("config"), *FLAGS]
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The vehicle's TOML file."),
            DeclareLaunchArgument("program", default_value="underfoot", description="Its path, if not on PATH."),
            ExecuteProcess(cmd=command, name="underfoot", output="screen", respawn=True, respawn_delay=1.0),
        ]
    )
