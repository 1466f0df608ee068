"""The second stage in PyTorch: a MiniLM, and how they are fitted."""

import random
import tempfile
import time
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn
from torch.nn import functional

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.second_stage import MOST_PIECES
from training.vocabulary import LEVELS, quantised

# Six did no better for the same training time, and cost half as much again to run.
_LAYERS = 4
CHANNELS = get_args(Channel)
_WIDTH, _HEADS = 384, 12
_BATCH, _RATE, _WARM_UP, _SMOOTHING = 32, 1.5e-4, 0.05, 0.01


class Layer(nn.Module):
    def __init__(self, weights, prefix):
        super().__init__()

        def load(module, *names):
            parts = ("weight", "bias")
            state = {it: torch.cat([weights[f"{prefix}{x}.{it}"] for x in names]) for it in parts}
            module.load_state_dict(state)
            return module

        projections = [f"attention.self.{name}" for name in ("query", "key", "value")]
        self.project = load(nn.Linear(_WIDTH, 3 * _WIDTH), *projections)
        self.mix = load(nn.Linear(_WIDTH, _WIDTH), "attention.output.dense")
        self.first_norm = load(nn.LayerNorm(_WIDTH, 1e-12), "attention.output.LayerNorm")
        self.widen = load(nn.Linear(_WIDTH, 4 * _WIDTH), "intermediate.dense")
        self.narrow = load(nn.Linear(4 * _WIDTH, _WIDTH), "output.dense")
        self.second_norm = load(nn.LayerNorm(_WIDTH, 1e-12), "output.LayerNorm")

    def forward(self, hidden, is_last):
        size = _WIDTH // _HEADS
        split = self.project(hidden).reshape(hidden.shape[0], -1, 3, _HEADS, size)
        query, key, value = split.permute(2, 0, 3, 1, 4).unbind()
        if is_last:
            # Only the opening piece is read after it, which saves most of a layer.
            query, hidden = query[:, :, :1], hidden[:, :1]
        shares = (query @ key.transpose(2, 3) * size**-0.5).softmax(-1)
        mixed = (shares @ value).transpose(1, 2).reshape(hidden.shape)
        hidden = self.first_norm(hidden + self.mix(mixed))
        return self.second_norm(hidden + self.narrow(functional.gelu(self.widen(hidden))))


class Network(nn.Module):
    """The pieces' vectors stay as they are, which keeps the languages aligned."""

    def __init__(self, weights, vectors):
        super().__init__()
        mean, scales, packed = quantised(vectors)
        pairs = np.stack([LEVELS.repeat(16), np.tile(LEVELS, 16)], 1)
        for name, array in {"scales": scales, "packed": packed, "pairs": pairs}.items():
            self.register_buffer(name, torch.from_numpy(array))
        positions = weights["embeddings.position_embeddings.weight"][: MOST_PIECES + 2]
        self.register_buffer("positions", positions + torch.from_numpy(mean))
        first_type = weights["embeddings.token_type_embeddings.weight"][0]
        self.channels = nn.Parameter(first_type + 0.01 * torch.randn(len(CHANNELS), _WIDTH))
        self.norm = nn.LayerNorm(_WIDTH, 1e-12)
        self.norm.load_state_dict(
            {it: weights[f"embeddings.LayerNorm.{it}"] for it in ("weight", "bias")}
        )
        self.layers = nn.ModuleList(Layer(weights, f"encoder.layer.{it}.") for it in range(_LAYERS))
        self.head = nn.Linear(_WIDTH, 1)

    def forward(self, pieces, channel):
        words = self.pairs[self.packed[pieces].long()].flatten(2) * self.scales[pieces]
        hidden = words + self.positions[: pieces.shape[1]] + self.channels[channel][:, None]
        hidden = self.norm(hidden)
        for layer in self.layers:
            hidden = layer(hidden, layer is self.layers[-1])
        return self.head(hidden[:, 0])[:, 0]


def batches_of(examples, rng):
    """Examples of one length go together, so no batch needs padding. An example is its pieces,
    the number of its channel and its target."""
    examples = rng.sample(examples, len(examples))
    examples.sort(key=lambda each: len(each[0]))
    batches = []
    for first in range(0, len(examples), _BATCH):
        pieces, channels, labels = zip(*examples[first : first + _BATCH], strict=True)
        size = len(pieces[0])
        cut = [[*each[: size - 1], each[-1]] for each in pieces]
        batches.append((torch.tensor(cut), torch.tensor(channels), torch.tensor(labels).float()))
    return rng.sample(batches, len(batches))


def fit(network, passes):
    rng = random.Random(0)
    batches = [batch for examples in passes for batch in batches_of(examples, rng)]
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, (0.9, 0.98), fused=True)
    started, total = time.monotonic(), 0
    for step, (pieces, channels, labels) in enumerate(batches, 1):
        done = step / (len(batches) + 1)
        optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(pieces, channels)
        targets = labels * (1 - _SMOOTHING) + _SMOOTHING / 2
        loss = functional.binary_cross_entropy_with_logits(logits.float(), targets)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        total += loss.item()
        if step % 200 == 0:
            seconds = time.monotonic() - started
            print(
                f"step {step} of {len(batches)}: loss {total / 200:.3f}, {seconds:.0f} s",
                flush=True,
            )
            total = 0


def export(network, path):
    """Write the graph with weights of seven bits, which no processor's integer sums overflow."""
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(
            network.eval(),
            (torch.tensor([[1, 5, 6, 2]]), torch.tensor([0])),
            whole := Path(folder, "whole.onnx"),
            input_names=["pieces", "channel"],
            output_names=["logit"],
            dynamic_axes={"pieces": {1: "length"}},
            opset_version=20,
            dynamo=False,
        )
        quantize_dynamic(
            whole,
            path,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
