import numpy as np
import onnx
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

import naive
from underfoot import UnderfootError
from underfoot.model.file import open_session
from underfoot_export import to_onnx

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[2, 3, 5])
def data(request):
    rows, labels = make_classification(500, 12, n_informative=8, n_classes=request.param, random_state=0)
    return rows[:400].astype(np.float32), labels[:400], rows[400:].astype(np.float32)


def outputs(estimator, rows):
    model = to_onnx(estimator)
    onnx.checker.check_model(model)
    assert model.ir_version == 8
    assert all(entry.version <= {"": 15, "ai.onnx.ml": 2}[entry.domain] for entry in model.opset_import)
    session = open_session(model.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: rows})[0]


@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier((20, 20), "tanh", max_iter=30, random_state=0),
        make_pipeline(StandardScaler(), PCA(6), LogisticRegression()),
        RandomForestClassifier(8, random_state=0),
        GaussianNB(),
        KNeighborsClassifier(3),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
        CalibratedClassifierCV(SVC(), ensemble=False),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_probabilities_match_their_source(estimator, data):
    rows, labels, unseen = data
    np.testing.assert_allclose(outputs(estimator.fit(rows, labels), unseen), estimator.predict_proba(unseen), atol=1e-4)


@pytest.mark.parametrize(
    "estimator",
    [SVC(), NuSVC(), SVC(kernel="poly"), LinearSVC(), RidgeClassifier(), OneVsRestClassifier(SVC())],
    ids=str,
)
@pytest.mark.parametrize("names", [np.array([7, 3, 9, 1, 5]), np.array(["sky", "mud", "grass", "rock", "tree"])])
def test_a_classifier_without_probabilities_gives_its_prediction(estimator, names, data):
    rows, labels, unseen = data
    estimator.fit(rows, names[labels])
    np.testing.assert_array_equal(outputs(estimator, unseen), estimator.predict(unseen)[:, None] == estimator.classes_)


@pytest.mark.skipif("probability" not in SVC().get_params(), reason="this scikit-learn has no coupled probabilities")
@pytest.mark.parametrize("offset", [0, 500])
def test_coupled_probabilities_match_an_exact_solution_and_libsvm(data, offset):
    rows, labels, unseen = data[0] + offset, data[1], data[2] + offset
    svc = SVC(C=4, gamma=0.03, probability=True, decision_function_shape="ovo", random_state=0).fit(rows, labels)
    count = len(svc.classes_)
    decisions = svc.decision_function(unseen).reshape(len(unseen), -1) * (-1 if count == 2 else 1)
    exact = []
    for wins in expit(-(svc._probA * decisions + svc._probB)):
        pairwise = np.zeros((count, count))
        pairwise[np.triu_indices(count, 1)] = wins
        exact.append(naive.coupled(pairwise + np.tril(1 - pairwise.T, -1)))
    np.testing.assert_allclose(outputs(svc, unseen), exact, atol=1e-4)
    np.testing.assert_allclose(outputs(svc, unseen), svc.predict_proba(unseen), atol=1e-2)


def test_an_svm_in_a_pipeline_uses_only_standard_operators(data):
    rows, labels, unseen = data
    pipeline = make_pipeline(StandardScaler(), SVC()).fit(rows, labels)
    assert "SVMClassifier" not in {node.op_type for node in to_onnx(pipeline).graph.node}
    np.testing.assert_array_equal(outputs(pipeline, unseen).argmax(1), pipeline.predict(unseen))


def test_a_graph_that_disagrees_with_its_source_is_refused(data):
    rows, labels, _ = data
    estimator = LogisticRegression().fit(rows, labels)
    estimator.predict_proba = lambda rows: LogisticRegression.predict_proba(estimator, rows)[:, ::-1]
    with pytest.raises(UnderfootError, match="disagrees"):
        to_onnx(estimator)


@pytest.mark.parametrize(
    ("estimator", "message"), [(SVC(), "unfitted"), (LinearRegression(), "classifier"), ("svm", "str")]
)
def test_other_things_are_refused(estimator, message):
    with pytest.raises(UnderfootError, match=message):
        to_onnx(estimator)
