import json
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.optimize._numdiff import approx_derivative
from scipy.spatial.distance import cdist
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

import naive
from underfoot.model.extract import Surf
from underfoot.model.extract.patches import describe_patches, patch_grid
from underfoot.model.file import load_model, open_session
from underfoot_export.graphs.knn import Parzen
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.training.shared.rows import Rows
from underfoot_export.training.shared.svm_search import search_svm
from underfoot_export.training.surf.fit_paper_mlp import rprop
from underfoot_export.training.surf.levenberg import jacobian_factors, levenberg_marquardt, normal_equations
from underfoot_export.training.surf.outliers import is_dense


@pytest.fixture
def texture(rng):
    return cv2.normalize(cv2.GaussianBlur(rng.random((321, 321)), (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize(("sums", "kept"), [("signed", [0, 1]), ("absolute", [2, 3])])
def test_the_32_value_descriptors_are_halves_of_the_64(texture, sums, kept):
    features = Surf(320, 320, subregions=4, sums=sums).build(1)(texture[:320, :320, None], 0)
    halves = np.array([naive.descriptor(texture[:320, :320], *point[:3], 4, 30, 12) for point in features.points])
    halves = halves.reshape(-1, 16, 4)[..., kept].reshape(-1, 32)
    assert np.quantile(np.abs(features.values - halves / np.linalg.norm(halves, axis=1)[:, None]).max(1), 0.95) < 1e-3


@pytest.mark.parametrize("turn", [90, 35])
@pytest.mark.parametrize("oriented", [True, False])
def test_only_oriented_descriptors_match_after_a_turn(texture, oriented, turn):
    extract, matrix = (
        Surf(320, 320, subregions=4, oriented=oriented).build(1),
        cv2.getRotationMatrix2D((160, 160), turn, 1),
    )
    before, after = (
        extract(picture[:320, :320, None], 0) for picture in (texture, cv2.warpAffine(texture, matrix, (321, 321)))
    )
    apart = cdist(before.points[:, :2] @ matrix[:, :2].T + matrix[:, 2], after.points[:, :2])
    both = (apart.min(1) < 1.5) & (np.hypot(*(before.points[:, :2] - 160).T) < 120)
    matched = (cdist(before.values, after.values).argmin(1) == apart.argmin(1))[both].mean()
    print(f"{matched:.0%} of {both.sum()} match")
    assert both.sum() > 30 and (matched > 0.8 if oriented else matched < 0.4 * (turn == 35) + 0.1)


def test_dense_points_have_five_neighbours_of_their_own_class(rng):
    labels = rng.integers(2, size=300)
    values = rng.normal(size=(300, 3)) + labels[:, None]
    wanted = (labels[np.argsort(cdist(values, values))[:, 1:6]] == labels[:, None]).all(1)
    np.testing.assert_array_equal(is_dense(Rows(values, labels, labels), rng), wanted)


@pytest.mark.parametrize("count", [7, 1000])
@pytest.mark.parametrize("k", range(1, 6))
def test_the_knn_graph_matches_its_twin(rng, k, count):
    points, rows = (rng.normal(0, 0.17, (size, 36)).astype(np.float32) for size in (count, 200))
    labels = rng.integers(4, size=count)
    wanted = np.zeros((200, 4))
    for row, distances in zip(wanted, cdist(rows, points), strict=True):
        for neighbour in np.argsort(distances)[:k]:
            row[labels[neighbour]] += np.exp(-(distances[neighbour] ** 2) / (2 * 0.3**2))
    session = open_session(Parzen(points, labels, 4, k, 0.3).to_onnx().SerializeToString())
    np.testing.assert_allclose(session.run(None, {"features": rows})[0], wanted / wanted.sum(1)[:, None], atol=1e-4)


def net(rng, sizes):
    return Mlp(
        [rng.normal(0, 0.7, shape) for shape in pairwise(sizes)], [rng.normal(0, 0.3, size) for size in sizes[1:]]
    )


def residuals(vector, mlp, rows, targets):
    return (mlp.with_vector(vector).layers(rows)[-1] - targets).ravel()


@pytest.mark.parametrize("sizes", [(3, 4, 2), (4, 5, 3, 2), (2, 3, 4, 3, 3)])
def test_the_jacobian_matches_finite_differences(rng, sizes):
    mlp, rows, targets = net(rng, sizes), rng.normal(size=(1100, sizes[0])), rng.normal(size=(1100, sizes[-1]))
    wanted = approx_derivative(residuals, mlp.vector(), args=(mlp, rows, targets))
    blocks = [np.einsum("ni,nku->nkiu", *factors).reshape(len(wanted), -1) for factors in jacobian_factors(mlp, rows)]
    np.testing.assert_allclose(np.hstack(blocks), wanted, atol=1e-7)
    curvature, gradient = normal_equations(mlp, rows, targets)
    np.testing.assert_allclose(np.triu(curvature), np.triu(wanted.T @ wanted), atol=1e-5)
    np.testing.assert_allclose(gradient, wanted.T @ residuals(mlp.vector(), mlp, rows, targets), atol=1e-5)


def test_levenberg_marquardt_finds_the_minimum_that_scipys_does(rng):
    true, rows = net(rng, (3, 3, 2)), rng.normal(0, 1.5, (400, 3))
    targets = true.layers(rows)[-1] + rng.normal(0, 0.02, (400, 2))
    start = true.with_vector(true.vector() + rng.normal(0, 0.15, true.stored))
    *_, ours = islice(levenberg_marquardt(start, rows, targets), 200)
    theirs = least_squares(residuals, start.vector(), method="lm", args=(start, rows, targets), xtol=1e-14, ftol=1e-14)
    np.testing.assert_allclose(ours.vector(), theirs.x, atol=1e-4)


def test_rprop_learns_exclusive_or(rng):
    labels = ((rows := rng.normal(size=(300, 2))).prod(1) > 0).astype(int)
    *_, mlp = islice(rprop(net(rng, (2, 8, 8, 2)), rows, 2 * np.eye(2)[labels] - 1), 200)
    assert (mlp.memberships(rows).argmax(1) == labels).mean() > 0.97


def test_the_search_agrees_with_scikit_learn_on_folds_of_whole_frames(rng):
    labels = rng.integers(3, size=240)
    rows = Rows(rng.normal(size=(240, 2)) + labels[:, None], labels, np.arange(240) // 40)
    search, folds = search_svm(rows, [0.5, 8], [0.1, 30]), PredefinedSplit(rows.frames // 2)
    wanted = [
        [100 * (cross_val_predict(SVC(C=c, gamma=g), rows.values, labels, cv=folds) == labels).mean() for c in (0.5, 8)]
        for g in (0.1, 30)
    ]
    np.testing.assert_allclose(search.accuracy, wanted, atol=0.5)
    assert search.best[1] == 0.1


@pytest.mark.parametrize("descriptor", ["sift", "grif"])
def test_a_patchs_descriptor_is_local_and_tells_directions_apart(descriptor):
    stripes = np.tile(np.uint8([40, 40, 200, 200, 120]), (60, 12))
    rows = describe_patches(np.hstack([stripes, stripes.T]), descriptor).reshape(*patch_grid((60, 120)), -1)
    assert rows[4, 3] @ rows[6, 5] > 0.99 and rows[4, 3] @ rows[4, 18] < 0.4


@pytest.mark.parametrize(
    "flags",
    [
        "surf-knn --descriptor SURF-64 -k 5 --subset non-dense",
        "surf-mlp --trainer lm --hidden 10,10 --descriptor u-surf-32abs",
        "surf-mlp --trainer rprop --hidden 20 --steps 200",
    ],
)
def test_each_setting_gives_an_ordinary_model(underfoot, dataset, tmp_path, flags):
    underfoot("train", dataset, "--method", *flags.split(), "-o", tmp_path / "m.onnx")
    assert json.loads(underfoot("evaluate", tmp_path / "m.onnx", dataset, "--json"))["pixel_accuracy"] > 55
    assert load_model(tmp_path / "m.onnx").spec.extractor.oriented == ("SURF-64" in flags)
    assert "2 in" in underfoot("run", dataset / "valid/images", "--model", tmp_path / "m.onnx", "--no-output")
