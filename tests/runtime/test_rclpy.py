"""Runs tests/dds in each real ROS 2, on Fast DDS and a network of its own."""

import subprocess

import pytest

from benchmarks.with_ros import ros_python
from places import ROOT


@pytest.mark.parametrize("distribution", ["jazzy", pytest.param("kilted", marks=pytest.mark.long)])
def test_with_real_ros_2(distribution):
    python = ros_python(distribution) or pytest.skip("needs `unshare`, `ip` and the ROS 2 that `make test` installs")
    command = [*python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/dds"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert finished.returncode == 0 and " passed" in finished.stdout, finished.stdout + finished.stderr


def test_without_ros_the_remedy_is_named(underfoot, tmp_path):
    flags = "run", "sim:", "--ros", "--middleware", "rclpy"
    assert "source your ROS 2's setup.bash" in underfoot.fails(*flags)
    (tmp_path / "v.toml").write_text(f'[ros]\nsetup = "{tmp_path}/setup.bash"')
    assert "found none to read" in underfoot.fails(*flags, "--config", tmp_path / "v.toml")
