import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.calibration import _sigmoid_calibration

from underfoot.model.file import load_model
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.training.shared.fit_mlp import gradients
from underfoot_export.training.shared.fit_svm import fit_svm, platt
from underfoot_export.training.shared.rows import Rows
from underfoot_export.training.surf import points
from underfoot_export.training.surf.outliers import without_outliers


@pytest.mark.parametrize(
    ("method", "accuracy", "more"), [("surf-mlp", 65, []), ("surf-svm", 65, []), ("cells-mlp", 90, ["--views", 100])]
)
def test_training_learns_and_a_seed_repeats_it(underfoot, dataset, tmp_path, method, accuracy, more):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        underfoot("train", dataset, "--method", method, "--seed", seed, "-o", tmp_path / name, *more)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert method == "surf-svm" or (tmp_path / "a").read_bytes() != (tmp_path / "c").read_bytes()
    assert json.loads(underfoot("evaluate", tmp_path / "a", dataset, "--json"))["pixel_accuracy"] > accuracy
    assert "--overwrite" in underfoot.fails("train", dataset, "-o", tmp_path / "a")


def test_a_grey_model_takes_grey_frames(underfoot, dataset, tmp_path):
    underfoot("train", dataset, "--method", "cells-mlp", "--input", "grey", "--views", 20, "-o", tmp_path / "m")
    assert load_model(tmp_path / "m").spec.input == "grey"


def test_the_svms_size_is_bounded(underfoot, dataset, tmp_path, monkeypatch):
    monkeypatch.setitem(points.MOST_ROWS, "surf-svm", 300)
    underfoot("train", dataset, "--method", "surf-svm", "-o", tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 300 * (38 + 6) * 4 + 10_000


def test_an_svm_with_a_large_penalty_is_written(underfoot, dataset, tmp_path, monkeypatch):
    monkeypatch.setitem(points.MOST_ROWS, "surf-svm", 1500)
    flags = "--method", "surf-svm", "--svm-c", 1000, "--svm-gamma", 0.0625, "--outliers", 0
    underfoot("train", dataset, *flags, "-o", tmp_path / "m")
    assert json.loads(underfoot("evaluate", tmp_path / "m", dataset, "--json"))["pixel_accuracy"] > 65


def test_the_least_dense_of_each_class_are_dropped(rng):
    rows = Rows(rng.normal(size=(200, 4)), np.arange(200) % 2, np.arange(200))
    kept = without_outliers(rows, 0.1, rng)
    for label in (0, 1):
        members = rows[rows.labels == label]
        nearest = np.sort(cdist(members.values, members.values))[:, 1:6]
        density = np.exp(-nearest / nearest.mean()).sum(1)
        assert set(kept.frames[kept.labels == label]) == set(members.frames[np.argsort(density)[10:]])


@pytest.mark.parametrize("output", ["clip", "softmax"])
def test_gradients_match_finite_differences(rng, output):
    mlp = Mlp(
        [rng.normal(size=shape) for shape in ((4, 5), (5, 5), (5, 3))], [rng.normal(size=n) for n in (5, 5, 3)], output
    )
    rows, labels, weights = rng.normal(size=(7, 4)), rng.integers(3, size=7), rng.random(7)

    def loss():
        if output == "softmax":
            return -weights @ np.log(mlp.memberships(rows)[np.arange(7), labels])
        return weights @ ((mlp.layers(rows)[-1] - (2 * np.eye(3)[labels] - 1)) ** 2).sum(1) / 2

    for parameter, slope in zip(mlp.weights + mlp.biases, gradients(mlp, rows, labels, weights=weights), strict=True):
        before = loss()
        parameter.flat[2] += 1e-7
        assert (loss() - before) / 1e-7 == pytest.approx(slope.flat[2], abs=1e-4)


def test_platt_scaling_agrees_with_scikit_learn(rng):
    decisions = rng.normal(size=400)
    is_first = decisions + rng.normal(size=400) > 0.3
    assert platt(decisions, is_first) == pytest.approx(_sigmoid_calibration(decisions, is_first), abs=1e-3)


def test_an_svm_copes_with_a_class_of_one_row(rng):
    labels = np.r_[np.arange(60) % 2, 2]
    rows = Rows(rng.normal(size=(61, 2)) + 5 * labels[:, None], labels, np.arange(61))
    assert (fit_svm(rows, 4, 0.2).memberships(rows.values).argmax(1) == labels)[:60].all()
