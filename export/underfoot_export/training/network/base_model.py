"""The model that is adapted: all that its file says about how it was trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from underfoot import UnderfootError
from underfoot.model.file import ModelSpec, load_model, open_session
from underfoot_export.graphs.builder import Graph

from .architectures import ARCHITECTURES, METADATA_KEY, UNNAMED
from .finish import finishing_of
from .onnx_net import OnnxLayers, weights_of
from .wiring import Weights


@dataclass(frozen=True, kw_only=True)
class BaseModel:
    spec: ModelSpec
    architecture: str
    weights: Weights
    mixing: np.ndarray
    temperature: float
    novelty_threshold: float | None

    def inner_layers(self, shape: tuple[int, ...], names: Sequence[str]) -> Callable[[np.ndarray], list[np.ndarray]]:
        """A function from a grid of cells of this shape to those of the wiring's `Outputs` that are named."""
        graph = Graph()
        layers = OnnxLayers(self.weights, graph, shape)
        outputs = ARCHITECTURES[self.architecture](layers, "features", len(self.spec.classes))
        for name in names:
            graph("Identity", getattr(outputs, name), output=name)
        model = graph.model((1, *shape), dict.fromkeys(names, (1, None, None, None)))
        session = open_session(model.SerializeToString())
        return lambda cells: [output[0] for output in session.run(None, {"features": cells[None]})]


def read_base(name: str, planes: int | None) -> BaseModel:
    """The model of this name or path, which must take frames of this many planes, if that is given."""
    model = load_model(name)
    spec = model.spec
    if spec.method != "cells-context":
        raise UnderfootError(
            f"{name}: expected a cells-context model to adapt, found {spec.method}; try --from offroad"
        )
    if planes not in (None, spec.planes):
        remedy = "use --from offroad-mono" if planes == 1 else "use --from offroad, or pass --input grey"
        raise UnderfootError(f"{name} is for {spec.input} frames, and these are not; {remedy}")
    architecture = model.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, UNNAMED)
    if architecture not in ARCHITECTURES:
        raise UnderfootError(
            f"{name}: expected a network that this release can adapt ({', '.join(ARCHITECTURES)}), "
            f"found {architecture[:40]!r}; upgrade underfoot, or try --from offroad"
        )
    graph = onnx.load_from_string(model.data)
    try:
        weights = weights_of(graph, ARCHITECTURES[architecture], len(spec.classes))
        mixing, temperature, novelty_threshold = finishing_of(graph)
    except (ValueError, KeyError, IndexError):
        raise UnderfootError(f"{name}: its graph is not one that `underfoot train` makes; try --from offroad") from None
    return BaseModel(
        spec=spec,
        architecture=architecture,
        weights=weights,
        mixing=mixing,
        temperature=temperature,
        novelty_threshold=novelty_threshold,
    )
