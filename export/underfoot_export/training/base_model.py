"""The model that is adapted: all that its file says about how it was trained."""

from dataclasses import dataclass

import numpy as np
import onnx

from underfoot import UnderfootError
from underfoot.model.file import ModelSpec, load_model, open_session
from underfoot.model.shipped import model_path
from underfoot_export.augment.cells import CELL_LEVELS
from underfoot_export.context.finish import finishing_of
from underfoot_export.context.wiring import OnnxLayers, Weights, weights_of, wire
from underfoot_export.graphs.builder import Graph
from underfoot_export.graphs.mlp import softmax


@dataclass(frozen=True)
class BaseModel:
    spec: ModelSpec
    weights: Weights
    mixing: np.ndarray
    temperature: float
    novelty_threshold: float | None

    def opinions(self, cells: np.ndarray) -> np.ndarray:
        """Views x classes x rows x columns: its shares for these 8-bit cells before any caution, where 255 is all."""
        graph = Graph()
        shape = len(self.spec.classes), *cells.shape[2:]
        graph("Identity", wire(OnnxLayers(self.weights, graph), "features", shape[0])["logits"], output="logits")
        session = open_session(graph.model((1, *cells.shape[1:]), {"logits": (1, *shape)}).SerializeToString())
        opinions = np.empty((len(cells), *shape), np.uint8)
        for index, view in enumerate(cells):
            (logits,) = session.run(None, {"features": view[None] / np.float32(CELL_LEVELS)})
            opinions[index] = np.rint(255 * softmax(logits[0], 0))
        return opinions


def read_base(name: str, planes: int) -> BaseModel:
    spec = load_model(name).spec
    if spec.method != "cells-context":
        raise UnderfootError(
            f"{name}: expected a cells-context model to adapt, found {spec.method}; try --from offroad"
        )
    if spec.planes != planes:
        remedy = "use --from offroad-mono" if planes == 1 else "use --from offroad, or pass --input grey"
        raise UnderfootError(f"{name} is for {spec.input} frames, and these are not; {remedy}")
    model = onnx.load_from_string(model_path(name).read_bytes())
    try:
        return BaseModel(spec, weights_of(model, len(spec.classes)), *finishing_of(model))
    except (ValueError, KeyError, IndexError):
        raise UnderfootError(f"{name}: its graph is not one that `underfoot train` makes; try --from offroad") from None
