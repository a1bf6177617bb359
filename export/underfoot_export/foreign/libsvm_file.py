"""libsvm's model file: a header of keys and values, the line SV, and a line for each support vector."""

from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot_export.graphs.svm import RbfSvm

from .classifier import Foreign


def read_libsvm(path: Path, features: int) -> Foreign:
    text = path.read_text("utf-8-sig", "replace")
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if ["SV"] not in lines or lines[0][0] != "svm_type":
        raise UnderfootError(
            "expected a whole .skops file, libsvm model or .npz of weights, found none of these; "
            "pickle and joblib files can run code, so save the classifier with skops.io.dump"
        )
    start = lines.index(["SV"])
    header = {key: values for key, *values in lines[:start]}
    body = lines[start + 1 :]
    found = header["svm_type"] + header["kernel_type"]
    if found not in (["c_svc", "rbf"], ["nu_svc", "rbf"]):
        raise UnderfootError(
            f"expected a classifier with an RBF kernel, found {' '.join(found)}; train it with -s 0 -t 2"
        )
    counts = np.array(header["nr_sv"], int)
    if len(body) != counts.sum():
        raise ValueError(f"expected {counts.sum()} support vectors, found {len(body)}")
    if not text.endswith("\n"):
        raise ValueError("its last line breaks off")
    others = len(counts) - 1  # a line starts with a coefficient against each other class
    svm = RbfSvm.from_libsvm(
        vectors=np.array([_vector(line[others:], features) for line in body]),
        counts=counts,
        dual=np.array([line[:others] for line in body], float).T,
        rho=np.array(header["rho"], float),
        gamma=float(header["gamma"][0]),
        sigmoids=np.array([header["probA"], header["probB"]], float) if "probA" in header else None,
    )
    return Foreign(svm.to_onnx(), svm.memberships, header["label"])


def _vector(entries: list[str], features: int) -> np.ndarray:
    """The support vector of entries such as 3:0.25."""
    vector = np.zeros(features)
    for entry in entries:
        index, value = entry.split(":")
        if not 1 <= int(index) <= features:
            raise UnderfootError(
                f"expected features 1 to {features}, found feature {index}; train it on `underfoot features`"
            )
        vector[int(index) - 1] = float(value)
    return vector
