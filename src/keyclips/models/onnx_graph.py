"""Write an ONNX graph one operator at a time, with int8 matrix products."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from keyclips.arrays import Floats

FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators
Shapes = Mapping[str, Sequence[int | str]]  # by name; a string is a length that varies


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def add(self, node: NodeProto) -> None:
        self._nodes.append(node)

    def split(self, x: str, count: int) -> list[str]:
        """Equal parts of the last axis."""
        parts = [f"{x}_{number}" for number in range(count)]
        self._nodes.append(helper.make_node("Split", [x], parts, axis=-1, num_outputs=count))
        return parts

    def int8_linear(
        self,
        x: str,
        weight: Floats,
        bias: Floats | None = None,
        *,
        per_token: bool = False,
        signless: bool = False,
    ) -> str:
        """`per_token` keeps a few tokens with huge values from flattening all the others.
        `signless` says that no large value is negative, as after a GELU."""
        # Without VNNI, x86 adds two neighbouring products in 16 bits. Bounding each pair's sum
        # rules out overflow and keeps more precision than dropping to 7 bits.
        pairs = np.abs(weight[:, 0::2] + weight[:, 1::2]).max(axis=1)
        step = np.maximum(np.maximum(pairs, np.abs(weight).max(axis=1)), 1e-9) / 127
        codes = np.rint(weight.T / step).astype(np.int8, order="C")
        quantized = (codes, step, np.zeros(len(step), np.int8))
        biases = [] if bias is None else [bias]
        if not per_token:
            return self.op("DynamicQuantizeMatMul", x, *quantized, *biases, domain=FUSED)
        largest = self.op(
            "ReduceMax", x if signless else self.op("Abs", x), np.array([-1], np.int64)
        )
        scale = self.op("Max", largest, np.ones(1, np.float32))
        y = self.op("DynamicQuantizeMatMul", self.op("Div", x, scale), *quantized, domain=FUSED)
        y = self.op("Mul", y, scale)
        return self.op("Add", y, *biases) if biases else y

    def in_place_of(self, model: ModelProto) -> bytes:
        """The model with these nodes in place of its own. They may use its constants."""
        graph, used = model.graph, {name for node in self._nodes for name in node.input}
        constants = [one for one in (*graph.initializer, *self._constants) if one.name in used]
        graph.CopyFrom(
            helper.make_graph(self._nodes, graph.name, graph.input, graph.output, constants)
        )
        return bytes(model.SerializeToString())

    def to_bytes(self, inputs: Shapes, outputs: Shapes, integers: Container[str] = ()) -> bytes:
        """Inputs and outputs are float32, but for those named in `integers`."""

        def declared(shapes: Shapes) -> list[ValueInfoProto]:
            return [
                helper.make_tensor_value_info(
                    name, TensorProto.INT64 if name in integers else TensorProto.FLOAT, shape
                )
                for name, shape in shapes.items()
            ]

        graph = helper.make_graph(
            self._nodes, "keyclips", declared(inputs), declared(outputs), self._constants
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()
        )
