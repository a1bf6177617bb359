"""scikit-learn classifiers and pipelines to ONNX, through skl2onnx."""

import warnings
from typing import Any

import numpy as np
import onnx
from onnx import helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from underfoot import UnderfootError
from underfoot.model.file import open_session

from .builder import IR_VERSION, OPSETS, Graph, extend, float_tensor
from .svm import RbfSvm, add_one_against_the_rest

PROBES = 400
MOST_GAP = 0.02  # in a membership; libsvm's own coupling stops this early
MOST_TIES = 0.03  # of the rows, where float32 lands on the other side of a split or a vote


def final_step(estimator: Any) -> Any:
    """The classifier at the end of any pipelines and searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    return final_step(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def compile_estimator(estimator: Any) -> onnx.ModelProto:
    """The graph of a fitted classifier, whose one output is memberships."""
    kind = type(estimator).__name__
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise UnderfootError(f"expected a scikit-learn classifier, or a pipeline that ends in one, found {kind}")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise UnderfootError(f"expected a fitted classifier, found an unfitted {kind}; call fit first") from None
    if hasattr(estimator, "best_estimator_"):
        return compile_estimator(estimator.best_estimator_)
    last = final_step(estimator)
    is_svm = isinstance(last, SVC | NuSVC)
    has_probabilities = hasattr(estimator, "predict_proba")
    is_ours = _is_rbf_svm(last) or (not has_probabilities and _is_one_against_the_rest(last))
    try:
        model = convert_sklearn(
            estimator,
            name="underfoot",
            initial_types=[("features", FloatTensorType([None, estimator.n_features_in_]))],
            target_opset=OPSETS,
            options={"zipmap": False} if has_probabilities or is_svm or is_ours else None,
            custom_conversion_functions={type(last): _convert_svm} if is_ours else None,
        )
    except (RuntimeError, NotImplementedError, ValueError) as error:
        raise UnderfootError(f"skl2onnx cannot compile this {kind}: {str(error).splitlines()[0][:300]}") from None
    label, scores = (output.name for output in model.graph.output[:2])
    graph = Graph("underfoot.")
    if is_ours or has_probabilities:
        graph("Identity", scores, output="memberships")
    else:
        _add_one_hot(graph, label, estimator.classes_)
    extend(model, graph, float_tensor("memberships", (None, len(estimator.classes_))))
    domains = {node.domain for node in model.graph.node}
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(domains))
    model.ir_version = IR_VERSION
    _check(model, estimator)
    return model


def source_memberships(estimator: Any, rows: np.ndarray) -> np.ndarray:
    """What the graph should give."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(rows))
    return np.asarray(estimator.predict(rows)[:, None] == estimator.classes_)


def _check(model: onnx.ModelProto, estimator: Any) -> None:
    """Raise unless the graph agrees with its source. skl2onnx compiles some classifiers wrongly, with no word."""
    rows = _probes(estimator).astype(np.float32)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of rows with no column names
            wanted = source_memberships(estimator, rows)
        given = open_session(model.SerializeToString()).run(None, {"features": rows})[0]
        wrong = np.mean(~np.isclose(given, wanted, atol=MOST_GAP, equal_nan=True).all(1))
    except Exception as error:  # the errors of onnxruntime and of each estimator share no other base
        raise UnderfootError(f"the graph of this {type(estimator).__name__} cannot be checked ({error})") from None
    if wrong > MOST_TIES:
        raise UnderfootError(
            f"skl2onnx's graph of this {type(final_step(estimator)).__name__} disagrees with it on {wrong:.0%} of "
            "the rows that were tried; use another classifier, such as a plain SVC"
        )


def _probes(estimator: Any) -> np.ndarray:
    """Rows like those that it learned from, as far as it shows what those were."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(PROBES, estimator.n_features_in_))
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[0] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    for part in (estimator, *getattr(estimator, "estimators_", ())):
        for name in ("support_vectors_", "_fit_X", "theta_", "means_", "mean_", "data_min_"):
            known = getattr(part, name, None)
            if isinstance(known, np.ndarray) and known.shape[-1:] == noise.shape[1:] and known.size:
                known = np.atleast_2d(known)
                spread = getattr(part, "data_range_", getattr(part, "scale_", known.std(0) / 4))
                return known[rng.integers(len(known), size=PROBES)] + np.abs(noise) * (1 if spread is None else spread)
    return np.abs(noise) * 10 ** rng.uniform(-1, 1, (PROBES, 1))  # some classifiers refuse negative values


def _is_rbf_svm(estimator: Any) -> bool:
    return isinstance(estimator, SVC | NuSVC) and estimator.kernel == "rbf"


def _is_one_against_the_rest(estimator: Any) -> bool:
    is_wrapper = isinstance(estimator, OneVsRestClassifier) and not estimator.multilabel_
    return is_wrapper and all(map(_is_rbf_svm, estimator.estimators_))


def _convert_svm(scope: Any, operator: Any, container: Any) -> None:
    """Our converter for an RBF SVM. skl2onnx's own node takes one row and one support vector at a time."""
    graph = Graph(scope.get_unique_operator_name("svm") + ".")
    label, memberships = (output.full_name for output in operator.outputs)
    rows = graph("Cast", operator.inputs[0].full_name, to=onnx.TensorProto.FLOAT)
    estimator = operator.raw_operator
    if _is_rbf_svm(estimator):
        RbfSvm.from_estimator(estimator).add_to(graph, rows, memberships)
    else:
        add_one_against_the_rest(graph, list(map(RbfSvm.from_estimator, estimator.estimators_)), rows, memberships)
    graph("ArgMax", memberships, axis=1, keepdims=0, output=label)  # skl2onnx wants a label; it is dropped later
    for constant in graph.constants:
        container.add_initializer(constant.name, constant.data_type, list(constant.dims), constant)
    for node in graph.nodes:
        attributes = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        container.add_node(
            node.op_type, list(node.input), list(node.output), op_version=OPSETS[""], name=node.name, **attributes
        )


def _add_one_hot(graph: Graph, label: str, classes: np.ndarray) -> None:
    """Add memberships that are 1 for the predicted label, and 0 for the rest."""
    values = classes.astype(object if classes.dtype.kind in "OUS" else np.int64)
    keys: dict[str, Any] = {"keys_strings" if values.dtype == object else "keys_int64s": values.tolist()}
    position = graph("LabelEncoder", label, domain="ai.onnx.ml", values_int64s=list(range(len(values))), **keys)
    graph("Gather", np.eye(len(values)), position, output="memberships")
