"""A trained net to a calibrated 8-bit graph."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.model.file import ModelSpec
from underfoot_export.augment.views import RARE
from underfoot_export.graphs.builder import OPSETS, Graph, ints
from underfoot_export.graphs.mlp import softmax
from underfoot_export.graphs.writer import Compiled

from .wiring import OnnxLayers, Weights, wire

FALSE_ALARMS = 0.004  # of augmented views that may be called unfamiliar


class Trained(Protocol):
    def raw(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits, and each frame's novelty."""

    def weights(self) -> Weights: ...


@dataclass(frozen=True)
class Finish:
    """What follows the net's raw outputs."""

    net: Trained
    mixing: np.ndarray  # classes x classes, applied to the odds; what falls below zero is zero
    temperature: float = 1.0
    novelty_threshold: float | None = None

    def memberships(self, cells: np.ndarray) -> np.ndarray:
        return shares(self.net.raw(cells)[0], self.mixing, self.temperature)

    def compiled(self, spec: ModelSpec, samples: np.ndarray) -> Compiled:
        # Eight bits move a membership by a few hundredths, and more on the steepest edges.
        probes = list(samples[-64:, None])
        return Compiled(self.to_onnx(samples[:300]), spec, self.memberships, probes, tolerance=0.15, exceptions=0.05)

    def to_onnx(self, samples: np.ndarray) -> onnx.ModelProto:
        """`samples` are cells that show how large each layer's values get."""
        graph, classes = Graph(), len(self.mixing)
        outputs = wire(OnnxLayers(self.net.weights(), graph), "features", classes)
        # Novelty stays a float: `samples` are familiar, so a range taken from them could end below its threshold.
        quantised = [node.name for node in graph.nodes if outputs["novelty"] not in node.output]
        # Softmax would transpose to short rows and back, which takes longer than the net's last layers.
        odds = graph("Exp", graph("Min", graph("Mul", outputs["logits"], 1 / self.temperature), 80.0))
        mixed = graph("Relu", graph("MatMul", self.mixing, graph("Reshape", odds, ints(classes, -1))))
        odds = graph("Reshape", mixed, ints(1, classes, *samples.shape[2:]))
        graph("Div", odds, graph("ReduceSum", odds, ints(1)), output="memberships")
        shapes = {"memberships": (1, classes, *samples.shape[2:])}
        if self.novelty_threshold is not None:
            graph("Sub", outputs["novelty"], self.novelty_threshold, output="novelty")
            shapes["novelty"] = (1, 1, 1, 1)
        return _quantised(graph.model((1, *samples.shape[1:]), shapes), samples, quantised)


def finishing_of(model: onnx.ModelProto) -> tuple[np.ndarray, float, float | None]:
    """The mixing, the temperature and the novelty threshold that `Finish` wrote into a graph."""
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    nodes = {node.op_type: node for node in model.graph.node}  # it has at most one of each that is read here
    threshold = float(constants[nodes["Sub"].input[1]]) if "Sub" in nodes else None
    return constants[nodes["MatMul"].input[0]], 1 / float(constants[nodes["Mul"].input[1]]), threshold


def cautious_mixing(classes: Sequence[TerrainClass], class_shares: np.ndarray, caution: float) -> np.ndarray:
    """Driving into a hazard costs more than a needless detour, so each hazard's share counts against driving."""
    hazards = np.array([not entry.role for entry in classes]) & (class_shares < RARE)
    return np.eye(len(classes)) - caution * np.outer([entry.role == "drivable" for entry in classes], hazards)


def refuse_idle_caution(mixing: np.ndarray, asked: float | None) -> None:
    if asked and mixing.min() >= 0:
        raise UnderfootError(
            f"--caution needs a drivable class, and a class with no role on under {RARE:.1%} of the labelled pixels; "
            "leave it out"
        )


def shares(logits: np.ndarray, mixing: np.ndarray, temperature: float) -> np.ndarray:
    """Classes are axis 1."""
    mixed = np.maximum(np.einsum("kj,nj...->nk...", mixing, softmax(logits / temperature, 1)), 0)
    return mixed / mixed.sum(1, keepdims=True)


def best_temperature(logits: np.ndarray, labels: np.ndarray, mixing: np.ndarray) -> float:
    """The one whose confidence best predicts whether the winning class is right."""
    known = labels != UNKNOWN
    rows = logits.transpose(0, 2, 3, 1)[known]

    def surprise(temperature: float) -> float:
        memberships = shares(rows, mixing, temperature)
        return float(((memberships.max(1) - (memberships.argmax(1) == labels[known])) ** 2).sum())

    return float(min(np.geomspace(0.7, 3, 30), key=surprise)) if known.any() else 1.0


def novelty_threshold(familiar: np.ndarray) -> float:
    return max(float(np.quantile(familiar, 1 - FALSE_ALARMS)), -2.0)


class _Samples(CalibrationDataReader):
    def __init__(self, samples: np.ndarray) -> None:
        self._samples = iter(samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"features": sample[None]} for sample in self._samples), None)


def _quantised(model: onnx.ModelProto, samples: np.ndarray, nodes: Sequence[str]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        logging.disable(logging.WARNING)  # its advice is for graphs that come from elsewhere
        try:
            quantize_static(
                source,
                target,
                _Samples(samples),
                QuantFormat.QDQ,
                per_channel=True,
                reduce_range=True,  # 7-bit weights: x86 without VNNI saturates on 8, and would give other labels
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
                nodes_to_quantize=list(nodes),
            )
        finally:
            logging.disable(logging.NOTSET)
        result = onnx.load(target)
    del result.opset_import[:]
    result.opset_import.append(onnx.helper.make_opsetid("", OPSETS[""]))
    return result
