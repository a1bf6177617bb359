"""Writing a model file, after checking that it behaves like its source."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import onnx

from underfoot import Labeler, UnderfootError, __version__
from underfoot.model.file import (
    BLANK_CHECKSUM,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    SPEC_KEY,
    ModelSpec,
    checksum,
    parse_model,
)
from underfoot.system.files import whole_file


@dataclass(frozen=True)
class Compiled:
    """A graph with its settings, and the means to check it."""

    graph: onnx.ModelProto
    spec: ModelSpec
    source: Callable[[np.ndarray], np.ndarray]  # features to memberships, by the code that was trained
    probes: list[np.ndarray]  # features to compare the two on
    tolerance: float = 1e-4
    # Trees, neighbours and votes jump at a tie, where float32 may land on the other side.
    exceptions: float = 0.005
    stored: int = 0  # coefficients, where the graph's constants are more than the classifier's own

    @property
    def coefficients(self) -> int:
        return self.stored or sum(int(np.prod(tensor.dims)) for tensor in self.graph.graph.initializer)


def serialise(graph: onnx.ModelProto, spec: ModelSpec, notes: Mapping[str, str] | None = None) -> bytes:
    graph.producer_name, graph.producer_version = "underfoot", __version__
    metadata = {FORMAT_KEY: str(FORMAT), SPEC_KEY: msgspec.json.encode(spec).decode(), CHECKSUM_KEY: BLANK_CHECKSUM}
    onnx.helper.set_model_props(graph, {**metadata, **(notes or {})})
    data: bytes = graph.SerializeToString()
    return data.replace(BLANK_CHECKSUM.encode(), checksum(data, BLANK_CHECKSUM).encode())


def write_model(path: Path, compiled: Compiled, notes: Mapping[str, str] | None = None) -> float:
    """Gives the usual difference from the source: the largest, apart from the allowed exceptions."""
    data = serialise(compiled.graph, compiled.spec, notes)
    model = Labeler(parse_model(str(path), data)).model
    gaps = [
        np.abs(model.session.run(None, {"features": probe})[0] - compiled.source(probe)).max(1).ravel()
        for probe in compiled.probes
    ]
    gap = float(np.quantile(np.concatenate(gaps), 1 - compiled.exceptions))
    if not gap <= compiled.tolerance:
        raise UnderfootError(
            f"{path} was not written: expected the graph to match its source within {compiled.tolerance:g}, "
            f"found a difference of {gap:.2g}; scale the features, or try another classifier"
        )
    with whole_file(path) as partial, partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return gap
