"""Classifiers that were trained elsewhere: scikit-learn through skops, libsvm, and MLP weights."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx

from underfoot import UnderfootError
from underfoot.frames import Kind
from underfoot.model.extract import CellRows, Surf
from underfoot.model.file import MAX_BYTES, ModelSpec
from underfoot.model.paint import Interpolate, Spread
from underfoot.sim import Drive
from underfoot.system.files import natural_order
from underfoot_export.data.class_table import ClassTable

from .builder import Graph, extend, float_tensor
from .mlp import Mlp, Output
from .scikit import compile_estimator, final_step
from .svm import RbfSvm
from .writer import Compiled

# What MLPClassifier keeps from training; they hold only numbers.
TRUSTED = [f"sklearn.neural_network._stochastic_optimizers.{name}Optimizer" for name in ("Adam", "SGD")]


@dataclass(frozen=True)
class Foreign:
    graph: onnx.ModelProto
    memberships: Callable[[np.ndarray], np.ndarray]
    labels: Sequence[Any]  # of its output columns
    tolerance: float = 1e-4

    @property
    def features(self) -> int:
        return int(self.graph.graph.input[0].type.tensor_type.shape.dim[1].dim_value)


def format_of(path: Path) -> Literal["skops", "npz", "libsvm"]:
    """By its contents. What is no zip file can only be libsvm's."""
    if not path.is_file():
        raise UnderfootError(f"{path}: no such file; give a .skops file, a libsvm model or a .npz of weights")
    try:
        with zipfile.ZipFile(path) as archive:
            return "skops" if "schema.json" in archive.namelist() else "npz"
    except (zipfile.BadZipFile, ValueError):  # a damaged zip file is named when it is read
        return "npz" if zipfile.is_zipfile(path) else "libsvm"


def read_foreign(
    path: Path, features: int, trusted: Sequence[str] = (), activation: str = "tanh", output: Output = "clip"
) -> Foreign:
    found = format_of(path)
    try:
        if found == "libsvm":
            _check_size(path.stat().st_size)
            return _read_libsvm(path, features)
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(entry.file_size for entry in archive.infolist()))
        return _read_skops(path, trusted) if found == "skops" else _read_weights(path, features, activation, output)
    except UnderfootError as error:
        raise UnderfootError(f"{path}: {error}") from None
    except (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UnderfootError(f"{path}: the file is truncated or damaged ({str(error)[:200]}); save it again") from None


def compile_foreign(
    foreign: Foreign, table: ClassTable, extractor: Surf | CellRows, kind: Kind, credit: str
) -> Compiled:
    spec = ModelSpec(
        "exported", table.classes, kind, extractor, Spread() if isinstance(extractor, Surf) else Interpolate(), credit
    )
    wanted = extractor.input_shape(spec.planes)[1]
    if foreign.features != wanted:
        raise UnderfootError(
            f"expected a classifier of {wanted} features, found {foreign.features}; train it on `underfoot features`"
        )
    order = _column_order(foreign.labels, table)
    graph = Graph("ordered.")
    ordered = graph("Gather", "memberships", order, axis=1)
    extend(foreign.graph, graph, float_tensor(ordered, (None, len(order))))
    probes = [extractor.build(spec.planes)(Drive(seed).render(0)[0], 0).values for seed in range(2)]
    return Compiled(foreign.graph, spec, lambda rows: foreign.memberships(rows)[:, order], probes, foreign.tolerance)


def _column_order(labels: Sequence[Any], table: ClassTable) -> np.ndarray:
    """For each class, its column. Labels are names, or indices from 0, or else ids of the table."""
    names, indices = [name.casefold() for name in table.names], list(range(len(table.classes)))
    texts = [str(label).casefold().removesuffix(".0") for label in labels]
    readings = [[names.index(text) if text in names else -1 for text in texts]]
    if all(text.isdecimal() and int(text) < 256 for text in texts):
        readings += [[int(text) for text in texts], [table.index[int(text)] for text in texts]]
    for reading in readings:
        if sorted(reading) == indices:
            return np.argsort(reading)
    raise UnderfootError(
        f"{table.path}: expected the classifier's labels to be these {len(names)} classes, by name, index or id "
        f"({', '.join(table.names)}), found {', '.join(texts[:70])}; pass the table that it was trained with"
    )


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnderfootError(
            f"expected at most {MAX_BYTES >> 20} MB, found {size >> 20} MB; train a smaller classifier"
        )


def _read_skops(path: Path, trusted: Sequence[str]) -> Foreign:
    import skops.io  # takes seconds, since it imports all of scikit-learn

    if unknown := sorted(set(skops.io.get_untrusted_types(file=path)) - {*TRUSTED, *trusted}):
        flags = " ".join(f"--trust {name}" for name in unknown)
        raise UnderfootError(
            f"it holds types that could run code when loaded; if you made the file yourself, pass {flags}"
        )
    estimator = skops.io.load(path, trusted=[*TRUSTED, *trusted])
    graph = compile_estimator(estimator)
    if not hasattr(estimator, "predict_proba"):
        return Foreign(graph, lambda rows: estimator.predict(rows)[:, None] == estimator.classes_, estimator.classes_)
    stops_early = hasattr(final_step(estimator), "support_vectors_")  # as libsvm's coupling does
    return Foreign(graph, estimator.predict_proba, estimator.classes_, 1e-2 if stops_early else 1e-4)


def _read_libsvm(path: Path, features: int) -> Foreign:
    text = path.read_text("utf-8-sig", "replace")
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if ["SV"] not in lines or lines[0][0] != "svm_type":
        raise UnderfootError(
            "expected a whole .skops file, libsvm model or .npz of weights, found none of these; "
            "pickle and joblib files can run code, so save the classifier with skops.io.dump"
        )
    start = lines.index(["SV"])
    header = {key: values for key, *values in lines[:start]}
    found = header["svm_type"] + header["kernel_type"]
    if found not in (["c_svc", "rbf"], ["nu_svc", "rbf"]):
        raise UnderfootError(
            f"expected a classifier with an RBF kernel, found {' '.join(found)}; train it with -s 0 -t 2"
        )
    counts, body = np.array(header["nr_sv"], int), lines[start + 1 :]
    if len(body) != counts.sum():
        raise ValueError(f"expected {counts.sum()} support vectors, found {len(body)}")
    if not text.endswith("\n"):
        raise ValueError("its last line breaks off")
    vectors = np.zeros((len(body), features))
    for vector, line in zip(vectors, body, strict=True):
        for index, value in (entry.split(":") for entry in line[len(counts) - 1 :]):
            if not 1 <= int(index) <= features:
                raise UnderfootError(
                    f"expected features 1 to {features}, found feature {index}; train it on `underfoot features`"
                )
            vector[int(index) - 1] = float(value)
    dual = np.array([line[: len(counts) - 1] for line in body], float).T
    svm = RbfSvm.from_libsvm(vectors, counts, dual, np.array(header["rho"], float), float(header["gamma"][0]), None)
    if "probA" in header:
        svm = replace(svm, sigmoids=np.array([header["probA"], header["probB"]], float))
    return Foreign(svm.to_onnx(), svm.memberships, header["label"])


def _read_weights(path: Path, features: int, activation: str, output: Output) -> Foreign:
    with np.load(path, allow_pickle=False) as archive:
        arrays = [
            archive[name].astype(np.float64) for name in sorted(archive, key=lambda name: natural_order(Path(name)))
        ]
    weights = [array for array in arrays if array.ndim == 2 and 1 not in array.shape]
    biases = [array.ravel() for array in arrays if array.ndim != 2 or 1 in array.shape]
    sizes = [features, *map(len, biases)]
    wanted = list(pairwise(sizes))
    # torch keeps outputs x inputs. Only square layers all through would fit both ways.
    fits = [
        layers
        for layers in (weights, [matrix.T for matrix in weights])
        if [matrix.shape for matrix in layers] == wanted
    ]
    if len(fits) != 1:
        raise UnderfootError(
            f"expected a weight matrix and a bias for each layer from {features} inputs on, numbered in order "
            f"(w1, b1, w2, ...), found shapes {[array.shape for array in arrays]}; save only those arrays"
        )
    mlp = Mlp(fits[0], biases, output, activation)
    return Foreign(mlp.to_onnx(), mlp.memberships, range(sizes[-1]))
