"""Running Python in one of the ROS 2 environments that `make test` installs, on a network of its own."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOMAINS = {"jazzy": 41, "kilted": 42}  # Fast DDS's shared memory reaches across networks
_ON_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def ros_python(distribution: str) -> list[str]:
    """The command, or nothing if that ROS 2 or a private network is not to be had."""
    python = ROOT / ".venv" / distribution / "bin/python"
    variables = [f"ROS_DOMAIN_ID={DOMAINS[distribution]}", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"]
    command = [*_ON_LOOPBACK, "env", *variables, str(python)]
    works = python.exists() and subprocess.run([*command, "-c", ""], capture_output=True).returncode == 0
    return command if works else []
