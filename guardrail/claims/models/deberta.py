"""Build the ONNX graph of a DeBERTa-v3 sequence classifier, for one row of tokens at a time."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from guardrail.inference.graph import GraphBuilder

# Part of a stored graph's name: raise it when the graph changes.
VERSION = 2
LONGEST_ROW = 512
_REQUIRED = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}
_RUNTIME = "com.microsoft"
_BLOCK = 64
# A Hadamard matrix: it keeps every dot product, and mixes each value with 63 others.
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / 8
# Processors without VNNI add two products in 16 bits, which a weight of 8 bits would overflow.
_LARGEST_WEIGHT = 63


def is_supported(config: Mapping[str, Any]) -> bool:
    fits = all(config.get(key) == value for key, value in _REQUIRED.items())
    return fits and not config.get("conv_kernel_size") and not config.get("type_vocab_size")


def build_graph(config: Mapping[str, Any], weights: Path) -> bytes:
    """A serialised model from `input_ids`, of shape [1, tokens], to `logits`."""
    return bytes(_Builder(config, load_file(weights)).model().SerializeToString())


class _Builder(GraphBuilder):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(weights, config["hidden_act"], config["layer_norm_eps"])
        self._model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._scale = (3 * config["hidden_size"] / self._heads) ** -0.5
        self._zero = self._constant(np.array(128, np.uint8))
        self._bytes: dict[str, tuple[str, str]] = {}
        self._positions = self._position_embeddings()
        self._length = self._node("Shape", "input_ids", start=1)
        buckets = _buckets(config["position_buckets"], config["max_position_embeddings"])
        self._ahead, self._behind = self._distances(buckets), self._distances(buckets[::-1])

    def model(self) -> onnx.ModelProto:
        vocabulary = self._weights["deberta.embeddings.word_embeddings.weight"].astype(np.float16)
        tokens = self._node("Reshape", "input_ids", self._integers(-1))
        words = self._node("Gather", self._constant(vocabulary), tokens)
        words = self._node("Cast", words, to=TensorProto.FLOAT)
        hidden = self._normalized(words, "deberta.embeddings.LayerNorm")
        for number in range(self._layers):
            prefix = f"deberta.encoder.layer.{number}."
            mixed = self._attention(hidden, prefix + "attention.self.")
            if number == self._layers - 1:
                # Only the first token is classified.
                first = self._integers(0)
                mixed, hidden = (self._node("Gather", each, first) for each in (mixed, hidden))
            hidden = self._feed_forward(mixed, hidden, prefix)
        pooled = self._activated(self._dense(hidden, "pooler.dense"))
        logits = self._dense(pooled, "classifier")
        return self._finished({"input_ids": [1, "tokens"]}, logits, [1, None])

    def _feed_forward(self, mixed: str, hidden: str, prefix: str) -> str:
        attended = self._dense_in_bytes(mixed, prefix + "attention.output.dense")
        hidden = self._normalized_sum(attended, hidden, prefix + "attention.output.LayerNorm")
        wide = self._activated(self._dense_in_bytes(hidden, prefix + "intermediate.dense"))
        narrow = self._dense_in_bytes(wide, prefix + "output.dense")
        return self._normalized_sum(narrow, hidden, prefix + "output.LayerNorm")

    def _attention(self, hidden: str, prefix: str) -> str:
        """Disentangled attention: content to content, content to position, position to content."""

        def by_head(name: str) -> str:
            projected = self._dense_in_bytes(hidden, prefix + name)
            split = self._node("Reshape", projected, self._integers(0, self._heads, -1))
            return self._node("Transpose", split, perm=[1, 0, 2])

        query, key, value = map(by_head, ("query_proj", "key_proj", "value_proj"))
        scores = self._node("MatMul", query, self._node("Transpose", key, perm=[0, 2, 1]))
        to_position = self._by_distance(query, prefix + "key_proj", self._behind)
        from_position = self._by_distance(key, prefix + "query_proj", self._ahead)
        scores = self._node("Add", scores, to_position)
        scores = self._node("Add", scores, self._node("Transpose", from_position, perm=[0, 2, 1]))
        shares = self._node("Softmax", self._node("Mul", scores, self._floats(self._scale)))
        mixed = self._node("Transpose", self._node("MatMul", shares, value), perm=[1, 0, 2])
        return self._node("Reshape", mixed, self._integers(0, -1))

    def _by_distance(self, content: str, projection: str, distances: str) -> str:
        """Each token's score against each of the 2n distances, sheared into an n by n matrix."""
        weight, bias = (self._array(projection + part) for part in (".weight", ".bias"))
        table = (self._positions @ weight.T + bias).reshape(len(self._positions), self._heads, -1)
        rows = self._node("Gather", self._floats(table.transpose(1, 0, 2)), distances, axis=1)
        scores = self._node("MatMul", content, self._node("Transpose", rows, perm=[0, 2, 1]))
        flat = self._node("Reshape", scores, self._integers(0, -1))
        flat = self._node("Slice", flat, self._length, self._integers(2**31), self._integers(1))
        shape = self._node("Concat", self._integers(0), self._length, self._integers(-1), axis=0)
        sheared = self._node("Reshape", flat, shape)
        return self._node("Slice", sheared, self._integers(0), self._length, self._integers(2))

    def _distances(self, buckets: NDArray[np.int64]) -> str:
        middle = self._integers(LONGEST_ROW)
        start, end = (self._node(step, middle, self._length) for step in ("Sub", "Add"))
        return self._node("Slice", self._constant(np.ascontiguousarray(buckets)), start, end)

    def _dense_in_bytes(self, source: str, name: str) -> str:
        """In 8 bits. Plain int8 is ruined by this architecture's few huge activations, so both
        sides are first rotated, which spreads those out, and each token has its own scale."""
        weight = self._array(name + ".weight")
        rotated = (weight.reshape(-1, _BLOCK) @ _ROTATION).reshape(weight.shape).T
        scales = np.maximum(np.abs(rotated).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = self._constant(np.rint(rotated / scales).astype(np.int8))
        if source not in self._bytes:
            self._bytes[source] = self._in_bytes(source)
        tokens, token_scales = self._bytes[source]
        operands = (tokens, rounded, self._floats(1), self._floats(scales), self._zero)
        product = self._node("MatMulIntegerToFloat", *operands, domain=_RUNTIME)
        product = self._node("Mul", product, token_scales)
        return self._node("Add", product, self._floats(self._array(name + ".bias")))

    def _in_bytes(self, source: str) -> tuple[str, str]:
        blocks = self._node("Reshape", source, self._integers(-1, _BLOCK))
        rotated = self._node("MatMul", blocks, self._floats(_ROTATION))
        rotated = self._node("Reshape", rotated, self._node("Shape", source))
        largest = self._node("ReduceMax", self._node("Abs", rotated), self._integers(1))
        scales = self._node(
            "Div", self._node("Add", largest, self._floats(1e-9)), self._floats(127)
        )
        scaled = self._node("Mul", rotated, self._node("Reciprocal", scales))
        return self._node("QuantizeLinear", scaled, self._floats(1), self._zero), scales

    def _position_embeddings(self) -> NDArray[np.float32]:
        table = self._array("deberta.encoder.rel_embeddings.weight")
        centred = table - table.mean(axis=-1, keepdims=True)
        normal = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + self._epsilon)
        scale, bias = (self._array("deberta.encoder.LayerNorm." + n) for n in ("weight", "bias"))
        return np.asarray(normal * scale + bias, np.float32)

    def _array(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)


def _buckets(count: int, reach: int) -> NDArray[np.int64]:
    """The position embedding of each distance: one each for the near, shared by the far."""
    distances = np.arange(-LONGEST_ROW, LONGEST_ROW + 1)
    near = count // 2
    size = np.maximum(np.abs(distances), near)
    far = np.ceil(np.log(size / near) / np.log((reach - 1) / near) * (near - 1)) + near
    buckets = np.where(np.abs(distances) <= near, distances, far * np.sign(distances))
    return np.asarray(np.clip(buckets + count, 0, 2 * count - 1), np.int64)
