"""What a wheel and a kit hold."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from places import ROOT
from underfoot.model.shipped import shipped_names
from underfoot_tools.cli import LAPTOP_LIBRARIES
from underfoot_tools.deploy.order import Order
from underfoot_tools.deploy.release import PACKAGES
from underfoot_tools.firmware.kit import Kit
from underfoot_tools.firmware.profiles import FIRMWARE, System, profiles


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(params=["checkout", "wheel"])
def kit(request, wheel, few_wheels, tmp_path):
    order = Order(release=wheel if request.param == "wheel" else None, wheels=few_wheels[1])
    order.plan_release({"board": "pi5", "system": "bookworm"})
    return Kit(order.write(tmp_path, print))


def assert_only_the_packages(names):
    assert {name.partition("/")[0] for name in names} == set(PACKAGES)
    assert not [name for name in names if "bench" in name]


def test_the_wheel_holds_every_package_and_model_and_no_benchmark(wheel):
    with zipfile.ZipFile(wheel) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    assert_only_the_packages([name for name in sizes if ".dist-info/" not in name])
    assert shipped_names() == ["aerial-thermal", "offroad", "offroad-mono", "surf-mlp", "surf-svm"]
    assert {f"underfoot/models/{name}.onnx" for name in shipped_names()} <= set(sizes)
    assert max(sizes[f"underfoot/models/{name}.onnx"] for name in ("offroad", "offroad-mono")) < 1e6


def test_a_kit_holds_no_benchmark_and_its_first_boot_needs_no_library(kit, tmp_path):
    assert_only_the_packages([name.removeprefix("code/") for name in kit.part("code")])
    unit = (FIRMWARE / "underfoot-first-boot.service").read_text()
    module = re.search(r"python3 -m (\S+)", unit)[1]
    # With -S, Python sees no installed package.
    command = [sys.executable, "-S", "-c", f"import {module} as module; print(module.__file__)"]
    imported = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": f"{kit.path}/code"}, cwd=tmp_path, capture_output=True, text=True
    )
    assert imported.stdout.startswith(str(kit.path)), imported.stderr


@pytest.mark.parametrize("system", profiles(System))
def test_a_board_gets_none_of_the_libraries_that_are_left_out(system):
    left_out = set(re.findall(r"(?m)^[\w-]+", (FIRMWARE / "wheels/left-out.txt").read_text()))
    pinned = set(re.findall(r"(.*)==", (FIRMWARE / f"wheels/{system}.txt").read_text()))
    assert set(LAPTOP_LIBRARIES) <= left_out
    assert "numba" in pinned and not pinned & left_out
