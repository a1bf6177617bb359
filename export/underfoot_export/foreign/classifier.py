"""A classifier from elsewhere, and the model that it makes with one of our extractors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from underfoot import UnderfootError
from underfoot.classes import find_label
from underfoot.limits import Kind
from underfoot.model.extract import CellRows, Surf
from underfoot.model.file import ModelSpec
from underfoot.model.paint import Interpolate, Spread
from underfoot.sim import Drive
from underfoot_export.data.class_table import ClassTable
from underfoot_export.graphs.builder import Graph, extend, float_tensor
from underfoot_export.graphs.writer import Compiled


@dataclass(frozen=True)
class Foreign:
    graph: onnx.ModelProto
    memberships: Callable[[np.ndarray], np.ndarray]
    labels: Sequence[Any]  # of its output columns
    tolerance: float = 1e-4

    @property
    def features(self) -> int:
        return int(self.graph.graph.input[0].type.tensor_type.shape.dim[1].dim_value)


def compile_foreign(
    foreign: Foreign, table: ClassTable, extractor: Surf | CellRows, *, kind: Kind, credit: str
) -> Compiled:
    """The classifier with its columns in the table's order, to be checked on simulated frames."""
    painter = Spread() if isinstance(extractor, Surf) else Interpolate()
    spec = ModelSpec(
        method="exported", classes=table.classes, input=kind, extractor=extractor, painter=painter, credit=credit
    )
    _, wanted = extractor.input_shape(spec.planes)
    if foreign.features != wanted:
        raise UnderfootError(
            f"expected a classifier of {wanted} features, found {foreign.features}; train it on `underfoot features`"
        )
    order = _column_order(foreign.labels, table)
    graph = Graph("ordered.")
    ordered = graph("Gather", "memberships", order, axis=1)
    extend(foreign.graph, graph, float_tensor(ordered, (None, len(order))))
    frames = [Drive(seed).render(0)[0] for seed in range(2)]
    return Compiled(
        graph=foreign.graph,
        spec=spec,
        source=lambda rows: foreign.memberships(rows)[:, order],
        probes=[extractor.build(spec.planes)(frame, 0).values for frame in frames],
        tolerance=foreign.tolerance,
    )


def _column_order(labels: Sequence[Any], table: ClassTable) -> np.ndarray:
    """Each class's column. Labels are names, or indices from 0, or else ids of the table."""
    texts = [str(label).casefold().removesuffix(".0") for label in labels]
    readings: list[list[Any]] = [[find_label(text, table.classes) for text in texts]]
    if all(text.isdecimal() and int(text) < 256 for text in texts):
        readings.append([int(text) for text in texts])
        readings.append([table.index[int(text)] for text in texts])
    for reading in readings:
        if None not in reading and sorted(reading) == list(range(len(table.classes))):
            return np.argsort(reading)
    raise UnderfootError(
        f"{table.path}: expected the classifier's labels to be these {len(table.classes)} classes, "
        f"by name, index or id ({', '.join(table.names)}), found {', '.join(texts[:70])}; "
        "pass the table that it was trained with"
    )
