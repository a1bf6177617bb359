import json
import os
import subprocess
import sys

import numpy as np
import pytest

from underfoot.kernels.arrays import CACHE_LINE, element, zeros
from underfoot.kernels.jit import inlined, kernel
from underfoot.kernels.lanes import maximum, minimum

FIRST_RUN = """
import gc, json, sys
import numba, numpy as np
from numba.core import event
from underfoot import Loop, Mounting
from underfoot.camera.lens import Lens
from underfoot.config.sections import GroundConfig
from underfoot.sim import Drive
from underfoot.sources.memory import Frames

def names(recorder):
    functions = [happening.data["dispatcher"].py_func for _, happening in recorder.buffer if happening.is_start]
    return [f"{function.__module__}.{function.__name__}" for function in functions]

thresholds = gc.get_threshold()
colour, _ = Drive(seed=1).render(0)
lens = Lens((640, 480), np.array([[512.0, 0, 320], [0, 512, 240], [0, 0, 1]]), np.zeros(5))
with event.install_recorder("numba:compile") as at_start:
    frames = Frames([colour, colour[::-1], colour[..., 1], colour // 2, colour * 0])
    reports = iter(Loop(frames, mounting=Mounting(calibration=lens), ground=GroundConfig(height_m=1.4, pitch_deg=4)))
    next(reports)
with event.install_recorder("numba:compile") as later:
    list(reports)
print(json.dumps({
    "at_start": names(at_start),
    "later": names(later),
    "modules": list(sys.modules),
    "collector_restored": gc.get_threshold() == thresholds,
    "users_own": numba.njit(lambda values: str(int(np.median(np.exp(values)))))(np.zeros(3)),
}))
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """What a loop with a cost grid compiled and loaded, from an empty cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    return json.loads(subprocess.check_output([sys.executable, "-c", FIRST_RUN], env=environment))


def test_a_first_run_compiles_each_kernel_once_and_nothing_of_numbas(first_run):
    compiled = first_run["at_start"]
    assert "underfoot.kernels.ground.footprints" in compiled
    assert [name for name in compiled if not name.startswith("underfoot.kernels.")] == []
    assert len(compiled) == len(set(compiled))
    assert "numba.np.linalg" not in first_run["modules"]


def test_nothing_compiles_after_the_first_report(first_run):
    assert first_run["later"] == []


def test_compiling_leaves_python_and_the_users_own_numba_as_they_were(first_run):
    assert first_run["collector_restored"]
    assert first_run["users_own"] == "1"


@inlined
def clipped(value, low, high):
    return minimum(maximum(value, low), high)


@kernel
def clipped_in_a_grid(values, at):
    grid = zeros((2, 3), np.float32)
    grid[1, 2] = clipped(element(values, at), high=2.5, low=0)
    return grid


@pytest.mark.parametrize("value", [-1, 1.5, 7, np.nan])
def test_the_stand_ins_for_numpy_and_python_agree_with_them(value):
    grid = clipped_in_a_grid(np.array([[9, 9], [9, value]], np.float32), 3)
    np.testing.assert_array_equal(grid, [[0, 0, 0], [0, 0, min(max(value, 0), 2.5)]])
    assert grid.flags.c_contiguous and grid.ctypes.data % CACHE_LINE == 0


def test_a_flat_index_is_checked_under_test():
    with pytest.raises(IndexError):
        clipped_in_a_grid(np.zeros((2, 2), np.float32), 4)
