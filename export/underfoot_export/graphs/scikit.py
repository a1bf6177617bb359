"""scikit-learn classifiers and pipelines to ONNX, through skl2onnx."""

from typing import Any

import numpy as np
import onnx
from onnx import helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from underfoot import UnderfootError

from .builder import IR_VERSION, OPSETS, Graph, extend, float_tensor
from .svm import RbfSvm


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
    is_rbf_svm = is_svm and last.kernel == "rbf"
    has_probabilities = hasattr(estimator, "predict_proba")
    try:
        model = convert_sklearn(
            estimator,
            name="underfoot",
            initial_types=[("features", FloatTensorType([None, estimator.n_features_in_]))],
            target_opset=OPSETS,
            options={"zipmap": False} if has_probabilities or is_svm else None,
            custom_conversion_functions={type(last): _convert_svm} if is_rbf_svm else None,
        )
    except (RuntimeError, NotImplementedError, ValueError) as error:
        raise UnderfootError(f"skl2onnx cannot compile this {kind}: {str(error).splitlines()[0][:300]}") from None
    label, scores = (output.name for output in model.graph.output[:2])
    graph = Graph("underfoot.")
    if is_rbf_svm or has_probabilities:
        graph("Identity", scores, output="memberships")
    else:
        _add_one_hot(graph, label, estimator.classes_)
    extend(model, graph, float_tensor("memberships", (None, len(estimator.classes_))))
    domains = {node.domain for node in model.graph.node}
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(domains))
    model.ir_version = IR_VERSION
    return model


def _convert_svm(scope: Any, operator: Any, container: Any) -> None:
    """Our converter for an RBF SVM. skl2onnx's own node takes one row and one support vector at a time."""
    graph = Graph(scope.get_unique_operator_name("svm") + ".")
    label, memberships = (output.full_name for output in operator.outputs)
    rows = graph("Cast", operator.inputs[0].full_name, to=onnx.TensorProto.FLOAT)
    RbfSvm.from_estimator(operator.raw_operator).add_to(graph, rows, memberships)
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
