"""Every system's wheels exist for ARM, and the runtime's tests pass with the oldest and the newest set."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from debian import BUILD

from underfoot_tools.deploy.release import wheel_files
from underfoot_tools.firmware.profiles import Board, System, profile, profiles

ROOT = Path(__file__).parents[2]
RUNTIME = "aerial config extract ground labeler live loop model_file paint raw_frames recording ros run_command sensors"
RUNTIME += " deciding frozen hidden output_places recording_parts ribbon_cameras secrets"
RUNTIME += " compiling images output_process stored two_loops bags calibration pictures video sites descent"


def pins(system):
    return ROOT / f"firmware_cfg/wheels/{system}.txt"


@pytest.mark.parametrize("system", profiles(System))
def test_the_wheels_resolve(system):
    wanted = pins(system).read_text().split()
    found = wheel_files(wanted, board=profile(Board, "pi5"), system=profile(System, system), offered=None, say=print)
    assert len(found) == len(wanted)


@pytest.mark.parametrize("system", ["jammy", "trixie"])
def test_the_runtimes_tests_pass(system):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    folder = BUILD / f"venv-{system}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.*/bin")
    environment = os.environ | {"PATH": os.pathsep.join([*map(str, pyenv), os.environ["PATH"]]), "UV_NO_CONFIG": "1"}
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([*uv, "venv", "--python", profile(System, system).python, folder], env=environment, check=True)
    packages = ["--editable", f"{ROOT}[train,vehicle]", "pytest", "hypothesis", "mcap-ros2-support"]
    subprocess.run([*uv, "pip", "install", "--python", folder, "-c", pins(system), *packages], check=True)
    files = [next(ROOT.glob(f"tests/*/test_{name}.py")) for name in RUNTIME.split()]
    subprocess.run([folder / "bin/python", "-m", "pytest", "-q", *files], cwd=ROOT, check=True)
