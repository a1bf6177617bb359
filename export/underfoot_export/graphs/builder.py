"""A small way to write ONNX graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

IR_VERSION = 8
OPSETS = {"": 15, "ai.onnx.ml": 2}
Shape = Sequence[int | None]


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class Graph:
    """An ONNX graph being written.

    `graph("Add", x, 1.0)` appends a node and gives its output's name. Arrays and floats become constants.
    """

    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix

    def __call__(self, operator: str, *inputs: str | np.ndarray | float, output: str = "", **attributes: Any) -> str:
        name = f"{self._prefix}{operator}{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output or name], name=name, **attributes))
        return output or name

    def _constant(self, value: np.ndarray | float) -> str:
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self.constants.append(numpy_helper.from_array(array, f"{self._prefix}constant{len(self.constants)}"))
        return self.constants[-1].name

    def model(self, features: Shape, outputs: Mapping[str, Shape]) -> onnx.ModelProto:
        """The finished graph, with one input that is named features."""
        graph = helper.make_graph(
            self.nodes,
            name="underfoot",
            inputs=[float_tensor("features", features)],
            outputs=[float_tensor(name, shape) for name, shape in outputs.items()],
            initializer=self.constants,
        )
        return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSETS[""])])


def float_tensor(name: str, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def extend(model: onnx.ModelProto, graph: Graph, first_output: onnx.ValueInfoProto) -> None:
    """Append nodes to a model, whose only output becomes `first_output`."""
    model.graph.node.extend(graph.nodes)
    model.graph.initializer.extend(graph.constants)
    del model.graph.output[:]
    model.graph.output.append(first_output)
