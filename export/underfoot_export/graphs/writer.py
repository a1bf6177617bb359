"""Writing a model file, after checking that it behaves like its source."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import onnx
from threadpoolctl import threadpool_limits

from underfoot import Labeler, UnderfootError, __version__
from underfoot.model.file import (
    BLANK_CHECKSUM,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    SPEC_KEY,
    Model,
    ModelSpec,
    checksum,
    parse_model,
)
from underfoot.system.files import whole_file

# Trees, neighbours and votes jump at a tie, where float32 may land on the other side: on this share of the rows.
TIES = 0.005


@dataclass(frozen=True)
class Compiled:
    """A graph with its settings, and the means to check it."""

    graph: onnx.ModelProto
    spec: ModelSpec
    source: Callable[[np.ndarray], np.ndarray]  # features to memberships, by the code that was trained
    probes: list[np.ndarray]  # features to compare the two on
    tolerance: float = 1e-4
    exceptions: float = TIES  # the share of rows that may differ by more
    stored: int = 0  # coefficients, where the graph's constants are more than the classifier's own
    notes: Mapping[str, str] = field(default_factory=dict)  # further metadata for the file
    leftovers: Sequence[Path] = ()  # saved progress, to be removed once the model is written

    @property
    def coefficients(self) -> int:
        return self.stored or sum(int(np.prod(tensor.dims)) for tensor in self.graph.graph.initializer)


def serialise(graph: onnx.ModelProto, spec: ModelSpec, notes: Mapping[str, str] | None = None) -> bytes:
    """A model file's bytes."""
    graph.producer_name = "underfoot"
    graph.producer_version = __version__
    metadata = {FORMAT_KEY: str(FORMAT), SPEC_KEY: msgspec.json.encode(spec).decode(), CHECKSUM_KEY: BLANK_CHECKSUM}
    onnx.helper.set_model_props(graph, {**metadata, **(notes or {})})
    data: bytes = graph.SerializeToString()
    return data.replace(BLANK_CHECKSUM.encode(), checksum(data, BLANK_CHECKSUM).encode())


def write_model(path: Path, compiled: Compiled, notes: Mapping[str, str] | None = None) -> float:
    """Check and write a model, and give its difference from its source."""
    model, gap = checked_model(str(path), compiled, notes)
    save_model(path, model)
    return gap


def checked_model(name: str, compiled: Compiled, notes: Mapping[str, str] | None = None) -> tuple[Model, float]:
    """The model as the runtime loads it, and its largest difference from its source, but for the allowed exceptions."""
    data = serialise(compiled.graph, compiled.spec, {**compiled.notes, **(notes or {})})
    model = Labeler(parse_model(name, data)).model  # which also labels a frame with it
    gaps = []
    with threadpool_limits(1):  # a probe is too small to share, and waiting threads would spin
        for probe in compiled.probes:
            memberships = model.session.run(None, {"features": probe})[0]
            gaps.append(np.abs(memberships - compiled.source(probe)).max(1).ravel())
    gap = float(np.quantile(np.concatenate(gaps), 1 - compiled.exceptions))
    if not gap <= compiled.tolerance:
        raise UnderfootError(
            f"{name} was not written: expected the graph to match its source within {compiled.tolerance:g}, "
            f"found a difference of {gap:.2g}; scale the features, or try another classifier"
        )
    return model, gap


def save_model(path: Path, model: Model) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        file.write(model.data)
        file.flush()
        os.fsync(file.fileno())
