"""The user's own ROS 2, which a process can only use if it starts in that installation's environment."""

import os
import platform
import sys
from pathlib import Path

from underfoot.config.sections import RosConfig
from underfoot.errors import ConfigError

ENTERED = "UNDERFOOT_ROS_SETUP"  # holds the script that this process started through
# The script's name is an argument, so it stays text. It must not take the command for arguments of its own.
_SOURCE_AND_RUN = f'command=("$@"); set --; source "${ENTERED}" >&2; exec "${{command[@]}}"'


def enter_environment(settings: RosConfig) -> None:
    """If `ros.setup` names a script, starts this program again under it, as the same process."""
    if settings.middleware != "rclpy" or not settings.setup or os.environ.get(ENTERED) == settings.setup:
        return
    if not os.access(settings.setup, os.R_OK) or Path(settings.setup).is_dir():
        raise ConfigError(
            f"{settings.setup}: expected ros.setup to be a script such as /opt/ros/jazzy/setup.bash, found none to "
            "read; the service cannot read /home"
        )
    command = ["bash", "-c", _SOURCE_AND_RUN, "underfoot", sys.executable, *sys.orig_argv[1:]]
    os.execvpe("bash", command, os.environ | {ENTERED: settings.setup})


def require_rclpy() -> None:
    try:
        import rclpy.node  # noqa: F401
    except ImportError as error:
        raise ConfigError(
            f"ros.middleware is rclpy, which Python {platform.python_version()} cannot import "
            f"({str(error).splitlines()[0]}); source your ROS 2's setup.bash or name it in ros.setup, and install "
            "underfoot with the Python that ROS was built for"
        ) from None
