import pickle

import numpy as np
import pytest
import skops.io
from libsvm import svmutil
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from underfoot import Labeler

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def rows(underfoot, dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "rows.npz"
    underfoot("features", dataset / "valid", "--extractor", "surf", "-o", path)
    return dict(np.load(path))


@pytest.fixture
def export(dataset, tmp_path):
    return lambda path, *more: (
        "export",
        path,
        "--extractor",
        "surf",
        "--classes",
        dataset / "classes.csv",
        "-o",
        tmp_path / "m.onnx",
        *more,
    )


def memberships(tmp_path, values):
    return Labeler(tmp_path / "m.onnx").model.session.run(None, {"features": values})[0]


def test_every_format_of_features_holds_the_same_rows(underfoot, dataset, rows, tmp_path):
    for name in ("rows.csv", "rows.libsvm"):
        underfoot("features", dataset / "valid", "--extractor", "surf", "-o", tmp_path / name)
    table = np.loadtxt(tmp_path / "rows.csv", delimiter=",", skiprows=1)
    sparse, labels = load_svmlight_file(str(tmp_path / "rows.libsvm"))
    for values, truth in ((table[:, 2:], table[:, 1]), (sparse.toarray(), labels)):
        np.testing.assert_allclose(values, rows["X"], atol=1e-6)
        np.testing.assert_array_equal(truth, rows["y"])


@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [1, 2, 7, 8], ["smooth_trail", "Grass", "high_vegetation", "sky"]])
def test_skops_labels_may_be_indices_ids_or_names(underfoot, export, rows, tmp_path, labels):
    estimator = MLPClassifier((9,), max_iter=20, random_state=0).fit(rows["X"], np.array(labels)[rows["y"]])
    skops.io.dump(estimator, tmp_path / "c.skops")
    underfoot(*export(tmp_path / "c.skops"))
    order = [list(estimator.classes_).index(label) for label in labels]
    np.testing.assert_allclose(
        memberships(tmp_path, rows["X"]), estimator.predict_proba(rows["X"])[:, order], atol=1e-4
    )


@pytest.mark.parametrize("probabilities", [0, 1])
def test_a_libsvm_model_matches_libsvm(underfoot, export, rows, tmp_path, probabilities):
    values, labels = rows["X"].astype(float), rows["y"].astype(float)
    model = svmutil.svm_train(labels[::2], values[::2], f"-q -c 4 -g 8 -b {probabilities}")
    svmutil.svm_save_model(str(tmp_path / "c.model"), model)
    underfoot(*export(tmp_path / "c.model"))
    predicted, _, shares = svmutil.svm_predict(labels, values, model, f"-q -b {probabilities}")
    wanted = (
        np.array(shares)[:, np.argsort(model.get_labels())] if probabilities else np.eye(4)[np.array(predicted, int)]
    )
    np.testing.assert_allclose(memberships(tmp_path, rows["X"]), wanted, atol=1e-2)

    text = (tmp_path / "c.model").read_text()
    for cut in (len(text) // 2, len(text) - 30):
        (tmp_path / "c.model").write_text(text[:cut])
        assert "truncated" in underfoot.fails(*export(tmp_path / "c.model", "--overwrite"))


@pytest.mark.parametrize("torch_layout", [False, True])
def test_mlp_weights_in_either_layout(underfoot, export, rows, tmp_path, rng, torch_layout):
    w1, w2, w3 = (rng.normal(0, 0.4, shape) for shape in ((36, 60), (60, 60), (60, 4)))
    b1, b2, b3 = (rng.normal(size=size) for size in (60, 60, 4))
    weights = {f"W{n}": w.T if torch_layout else w for n, w in zip((2, 4, 10), (w1, w2, w3), strict=True)}
    np.savez(tmp_path / "c.npz", b10=b3, b2=b1, b4=b2, **weights)
    underfoot(*export(tmp_path / "c.npz"))
    wanted = np.maximum(np.tanh(np.tanh(rows["X"] @ w1 + b1) @ w2 + b2) @ w3 + b3, 0)
    np.testing.assert_allclose(memberships(tmp_path, rows["X"]), wanted, atol=1e-4)


def test_wrong_classifiers_are_refused(underfoot, export, rows, tmp_path):
    values, labels, path = rows["X"], rows["y"], tmp_path / "c.skops"
    path.write_bytes(pickle.dumps(LogisticRegression()))
    assert "skops.io.dump" in underfoot.fails(*export(path))
    skops.io.dump(LogisticRegression().fit(values[:, :9], labels), path)
    assert "36 features, found 9" in underfoot.fails(*export(path))
    skops.io.dump(LogisticRegression().fit(values, labels % 2), path)
    assert "4 classes" in underfoot.fails(*export(path))
    skops.io.dump(make_pipeline(FunctionTransformer(print), LogisticRegression()), path)
    assert "--trust builtins.print" in underfoot.fails(*export(path))
    assert not (tmp_path / "m.onnx").exists()
