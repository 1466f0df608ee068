"""Write an ONNX graph node by node, from a checkpoint's weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_OPSET = 20
_IR_VERSION = 9
_ACTIVATIONS: dict[str, tuple[str, dict[str, str]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
}


class GraphBuilder:
    """Each method adds to the graph, and returns the name of the value that it made."""

    def __init__(
        self, weights: Mapping[str, NDArray[Any]], activation: str, epsilon: float
    ) -> None:
        if activation not in _ACTIVATIONS:
            raise ValueError(f"the activation {activation!r} is not supported")
        self._activation = _ACTIVATIONS[activation]
        self._epsilon = epsilon
        # Checkpoints converted from TensorFlow keep its names for a layer norm's weights.
        self._weights = {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): array
            for name, array in weights.items()
        }
        self._model = helper.make_model(
            helper.make_graph([], "model", [], []),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        self._graph = self._model.graph

    def _finished(
        self, inputs: Mapping[str, list[Any]], logits: str, shape: list[Any]
    ) -> onnx.ModelProto:
        self._graph.node.append(helper.make_node("Identity", [logits], ["logits"]))
        self._graph.input.extend(
            helper.make_tensor_value_info(name, onnx.TensorProto.INT64, dimensions)
            for name, dimensions in inputs.items()
        )
        self._graph.output.append(
            helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, shape)
        )
        return self._model

    def _dense(self, source: str, name: str) -> str:
        product = self._node("MatMul", source, self._floats(self._weights[name + ".weight"].T))
        return self._node("Add", product, self._floats(self._weights[name + ".bias"]))

    def _activated(self, source: str) -> str:
        operator, attributes = self._activation
        return self._node(operator, source, **attributes)

    def _normalized(self, source: str, name: str) -> str:
        scale, bias = (self._floats(self._weights[name + part]) for part in (".weight", ".bias"))
        return self._node("LayerNormalization", source, scale, bias, epsilon=self._epsilon)

    def _normalized_sum(self, first: str, second: str, name: str) -> str:
        return self._normalized(self._node("Add", first, second), name)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _floats(self, values: NDArray[Any] | float) -> str:
        return self._constant(np.asarray(values, np.float32))

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name
