import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from underfoot import Labeler, UnderfootError
from underfoot.model.shipped import AERIAL_MODEL, model_path, shipped_names
from underfoot.sim import Drive


@pytest.fixture(scope="module", params=[name for name in shipped_names() if name != AERIAL_MODEL])
def labeler(request):
    return Labeler(request.param)


@pytest.mark.parametrize("size", [(32, 32), (33, 4001), (1023, 35), (640, 480), (7680, 4320)])
def test_any_size_gets_full_size_maps(labeler, scene, size):
    result = labeler(cv2.resize(scene[0], size))
    assert result.labels.shape == result.confidence.shape == size[::-1]
    assert result.labels.dtype == result.confidence.dtype == np.uint8
    assert set(np.unique(result.labels[::7, ::7])) <= {*range(len(labeler.classes)), 255}
    assert result.memberships.shape[2] == len(labeler.classes)


def test_memberships_are_shares(labeler, scene):
    memberships = labeler(scene[0]).memberships
    assert memberships.min() >= 0
    np.testing.assert_allclose(memberships.sum(2), 1, atol=1e-4)


def test_the_arrays_layout_does_not_matter(labeler, scene):
    frame = scene[0].copy()
    wanted = labeler(frame).labels
    padded = np.pad(frame, ((0, 0), (0, 9), (0, 1)), constant_values=9)
    for other in (np.asfortranarray(frame), padded[:, :640], padded[:, :640, :3], frame[::-1].copy()[::-1]):
        np.testing.assert_array_equal(labeler(other).labels, wanted)
    assert frame.flags.writeable


def test_results_outlive_later_calls_and_threads_may_share_a_labeler(labeler):
    frames = [Drive(seed, 320, 240).render(0)[0] for seed in range(3)]
    wanted = [labeler(frame).labels.copy() for frame in frames]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(labeler, frames * 5))
    for result, labels in zip(results, wanted * 5, strict=True):
        np.testing.assert_array_equal(result.labels, labels)


def test_more_threads_give_the_same_labels(labeler, scene):
    frame = cv2.resize(scene[0], (1920, 1080))
    assert (Labeler(labeler.model.name, threads=3)(frame).labels == labeler(frame).labels).mean() > 0.9999


def test_a_flat_frame_gets_no_confidence(labeler):
    result = labeler(np.full((100, 120, 3), 128, np.uint8))
    assert result.labels.shape == (100, 120)
    assert not result.confidence.any()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "cv2.imread"),
        (np.zeros((64, 64, 3), np.float32), "float32"),
        (np.zeros((3, 64, 64), np.uint8), r"\(3, 64, 64\)"),
        (np.zeros((31, 64, 3), np.uint8), "64x31"),
        (np.broadcast_to(np.uint8(0), (90_000, 90_000, 3)), "90000x90000"),
        (np.zeros((64, 64), np.uint16), "thermal"),
    ],
)
def test_bad_frames_are_named(labeler, frame, message):
    with pytest.raises(UnderfootError, match=message):
        labeler(frame)


def test_a_colour_model_sends_grey_frames_to_the_mono_model(scene):
    with pytest.raises(UnderfootError, match="offroad-mono"):
        Labeler()(scene[0][..., 0])


def test_the_papers_network_has_6185_coefficients():
    import onnx

    assert sum(np.prod(tensor.dims) for tensor in onnx.load(model_path("surf-mlp")).graph.initializer) == 6185


def test_labelling_survives_a_damaged_cache_and_loads_no_training_library(tmp_path):
    script = (
        "import sys, numpy, underfoot.model.extract.resize as r, underfoot_tools.commands.run\n"
        "import underfoot_export.scoring.tally\n"
        "assert r.resized(numpy.full((40, 40, 1), 9, 'uint8'), 1, 16, 16).min() == 9\n"
        "assert not {'sklearn', 'onnx', 'torch', 'skl2onnx'} & set(sys.modules)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for damaged in ("*.nbc", "*.nbi", "none"):
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        assert [path.stat().st_size > 100 for path in tmp_path.rglob("*.nb[ci]")] == [True, True]
        for path in tmp_path.rglob(damaged):
            path.write_bytes(path.read_bytes()[:50])


FORKING = """
import os, sys, signal
import underfoot
from underfoot.sim import Drive

frame = Drive(0, 1920, 1080).render(0)[0]
labeler = underfoot.Labeler(sys.argv[1], threads=2)
wanted = labeler(frame).labels
if os.fork() == 0:
    signal.alarm(30)
    same = (labeler(frame).labels == wanted).all()
    del labeler
    sys.exit(0 if same else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.parametrize("model", ["offroad", "surf-svm"])
def test_a_labeler_with_threads_works_after_a_fork(model):
    assert subprocess.run([sys.executable, "-c", FORKING, model], timeout=200).returncode == 0
