"""A trained net to an 8-bit graph, with what follows its raw outputs."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from underfoot.model.file import ModelSpec
from underfoot_export.graphs.builder import OPSETS, Graph, ints
from underfoot_export.graphs.writer import Compiled

from .architectures import ARCHITECTURES, METADATA_KEY
from .caution import mixed_shares
from .onnx_net import OnnxLayers
from .wiring import Weights

MOST_RANGE_SAMPLES = 300
MOST_PROBES = 64
MOST_LOGIT = 80.0  # its exponential still fits float32


class Net(Protocol):
    """A trained net, in torch or in NumPy."""

    architecture: str

    def raw(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and each frame's novelty."""

    def weights(self) -> Weights: ...


@dataclass(frozen=True)
class Finish:
    """A net, and what follows its raw outputs."""

    net: Net
    mixing: np.ndarray  # classes x classes, applied to the odds; what falls below zero is zero
    temperature: float = 1.0
    novelty_threshold: float | None = None

    def memberships(self, cells: np.ndarray) -> np.ndarray:
        logits, _ = self.net.raw(cells)
        return mixed_shares(logits, self.mixing, self.temperature)

    def compiled(self, spec: ModelSpec, samples: np.ndarray) -> Compiled:
        return Compiled(
            graph=self.to_onnx(samples[:MOST_RANGE_SAMPLES]),
            spec=spec,
            source=self.memberships,
            probes=list(samples[-MOST_PROBES:, None]),
            # Eight bits move a membership by a few hundredths, and more where two classes nearly tie.
            tolerance=0.3,
            exceptions=0.05,
            notes={METADATA_KEY: self.net.architecture},
        )

    def to_onnx(self, samples: np.ndarray) -> onnx.ModelProto:
        """The 8-bit graph. `samples` are cells that show how large each layer's values get."""
        classes = len(self.mixing)
        shape = 1, classes, *samples.shape[2:]
        graph = Graph()
        layers = OnnxLayers(self.net.weights(), graph, samples.shape[1:])
        outputs = ARCHITECTURES[self.net.architecture](layers, "features", classes)
        # Novelty stays a float: `samples` are familiar, so a range taken from them could end below its threshold.
        quantised = [node.name for node in graph.nodes if outputs.novelty not in node.output]
        # Softmax would transpose to short rows and back, which takes longer than the net's last layers.
        logits = graph("Mul", outputs.logits, 1 / self.temperature)
        odds = graph("Exp", graph("Min", logits, MOST_LOGIT))
        odds = graph("Relu", graph("MatMul", self.mixing, graph("Reshape", odds, ints(classes, -1))))
        totals = graph("MatMul", np.ones((1, classes)), odds)  # which is quicker than ReduceSum
        graph("Reshape", graph("Div", odds, totals), ints(*shape), output="memberships")
        shapes = {"memberships": shape}
        if self.novelty_threshold is not None:
            graph("Sub", outputs.novelty, self.novelty_threshold, output="novelty")
            shapes["novelty"] = (1, 1, 1, 1)
        return _quantised(graph.model((1, *samples.shape[1:]), shapes), samples, quantised)


def finishing_of(model: onnx.ModelProto) -> tuple[np.ndarray, float, float | None]:
    """The mixing, the temperature and the novelty threshold that `Finish` wrote into a graph."""
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    nodes = {node.op_type: node for node in reversed(model.graph.node)}  # the first of each kind
    mixing = constants[nodes["MatMul"].input[0]]
    temperature = 1 / float(constants[nodes["Mul"].input[1]])
    threshold = float(constants[nodes["Sub"].input[1]]) if "Sub" in nodes else None
    return mixing, temperature, threshold


class _SampleReader(CalibrationDataReader):
    def __init__(self, samples: np.ndarray) -> None:
        self._samples = iter(samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        sample = next(self._samples, None)
        return None if sample is None else {"features": sample[None]}


def _quantised(model: onnx.ModelProto, samples: np.ndarray, nodes: Sequence[str]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "float.onnx")
        target = Path(folder, "int8.onnx")
        onnx.save(model, source)
        logging.disable(logging.WARNING)  # its advice is for graphs that come from elsewhere
        try:
            quantize_static(
                source,
                target,
                _SampleReader(samples),
                quant_format=QuantFormat.QDQ,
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
