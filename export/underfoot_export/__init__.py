"""Datasets, training, scoring and ONNX graphs. Datasets and scoring need no extra."""

from typing import TYPE_CHECKING, Any

import underfoot  # noqa: F401  # turns onnxruntime's telemetry off before anything imports it

if TYPE_CHECKING:
    import onnx


def to_onnx(estimator: Any) -> "onnx.ModelProto":
    """Compile a fitted scikit-learn classifier or pipeline: float32 rows in, memberships as first output.

    Columns follow `estimator.classes_`. A classifier without probabilities gives 1 to the class that it predicts.
    """
    from underfoot.system.extras import require

    require("train")
    from .graphs.scikit import compile_estimator

    return compile_estimator(estimator)
