"""PP-OCR's networks with their largest products in int8, which nearly halves the recogniser's time.

Most of the work is in 1 x 1 convolutions, and each of those is a matrix product over the channels.
"""

import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper, numpy_helper

from keyclips.arrays import Floats
from keyclips.models.onnx_graph import Graph

_LEAST_WEIGHTS = 18_000  # a smaller convolution gains less than the transposes around it cost
_CLASSIFIER_WEIGHTS = 1_000_000


def _with_constants_folded(source: Path) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def _mixes_channels(node: onnx.NodeProto, weight: Floats) -> bool:
    """Not the narrow convolutions that weigh channels, which see one pixel and cost nothing."""
    given = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    is_plain = given.get("group", 1) == 1 and given.get("strides", [1, 1]) == [1, 1]
    is_wide = weight.size >= _LEAST_WEIGHTS and max(weight.shape[:2]) <= 2 * min(weight.shape[:2])
    return is_plain and is_wide and weight.shape[2:] == (1, 1)


def build(source: Path) -> bytes:
    model, g = _with_constants_folded(source), Graph()
    constants = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    for node in model.graph.node:
        weights = [constants[name] for name in node.input[1:] if name in constants]
        if node.op_type == "Conv" and _mixes_channels(node, weights[0]):
            channels_last = g.op("Transpose", node.input[0], perm=[0, 2, 3, 1])
            y = g.int8_linear(channels_last, weights[0][:, :, 0, 0], *weights[1:])
            g.add(helper.make_node("Transpose", [y], node.output, perm=[0, 3, 1, 2]))
        elif node.op_type == "MatMul" and weights and weights[0].size >= _CLASSIFIER_WEIGHTS:
            y = g.int8_linear(node.input[0], weights[0].T)
            g.add(helper.make_node("Identity", [y], node.output))
        else:
            g.add(node)
    return g.in_place_of(model)
