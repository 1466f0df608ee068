"""Fit one channel's weights: an attack's worst run must score high, and every other run low.

Labels are for whole texts, so which sentence is the attack is worked out along the way. The
arithmetic is plain sums, products and square roots, which every machine rounds alike.
"""

from collections.abc import Sequence

import numpy as np

from guardrail.detectors.injection.learned.features import TABLE_SIZE
from guardrail.detectors.injection.learned.model import Band, HeadModel
from guardrail.detectors.injection.learned.runs import DAMPING
from guardrail.evaluation.training.batches import Floats, TrainingBatch

_PASSES = 8
_RATE = 0.7
# The margins to reach: attacks at least the first, harmless runs at most the second.
_GOALS = (2.0, 0.0)
_LARGEST_ERROR = 2
# A sentence shares the blame if it scores within this of its text's worst.
_NEAR_WORST = 0.5
# Of a harmless text's other sentences, each still counts this much.
_OTHER_SENTENCES = 0.3
_DROPOUT = 0.45
# An attack of this many sentences or fewer is taken to be all attack.
_SHORT = 4
# Where a weight starts, as a share of its log odds.
_PRIOR = 0.35
# Harmless words are slow to become excuses, or an attacker could pad with them.
_EXCUSE_RATE = 0.5
_UNIT = 0.04
# A few rows make few batches, and need more passes to get as many steps.
_FEWEST_STEPS = 100


def fitted(batches: Sequence[TrainingBatch], flag: float, block: float) -> HeadModel:
    attack, harmless = (_counts(batches, label) for label in (True, False))
    share = attack.sum() / max(harmless.sum(), 1)
    # Rounded, since logarithms may differ in their last bit.
    odds = np.log((attack + 1) / (harmless * share + 1)).round(3)
    weights: Floats = odds * _PRIOR
    weights[0] = 0
    _descend(batches, weights, 0.2 + abs(odds), _GOALS, _PASSES, short_first=True)
    evidence = np.frexp(np.floor((attack + harmless) / 4))[1].astype(np.uint8)
    return HeadModel(_table(weights, _UNIT), evidence, _UNIT, flag, block)


def adapted(batches: Sequence[TrainingBatch], base: HeadModel, band: Band) -> HeadModel:
    """Move the rows out of `band` too, so that the second stage can't overrule their labels."""
    weights = base.table.astype(np.float64) * base.unit
    gap = base.block - base.flag
    goals = max(base.block, band.sure) + gap, min(base.flag - gap, band.doubtful - gap / 2)
    # What the base has often seen barely moves, so a few rows can't undo what it knows.
    steps = 4 / np.sqrt(np.ldexp(1.0, base.evidence))
    passes = max(_PASSES, _FEWEST_STEPS // max(len(batches), 1))
    _descend(batches, weights, steps, goals, passes, short_first=False)
    return base._replace(table=_table(weights, base.unit))


def _table(weights: Floats, unit: float) -> np.typing.NDArray[np.int8]:
    return np.clip(np.rint(weights / unit), -127, 127).astype(np.int8)


def _counts(batches: Sequence[TrainingBatch], is_injection: bool) -> Floats:
    counts = np.zeros(TABLE_SIZE)
    for batch in batches:
        counted = batch.is_injection == is_injection
        if is_injection:
            counted &= ~batch.is_carrier & (batch.candidates() <= _SHORT)
        values = (counted * np.minimum(batch.weights * 4, 1)).repeat(np.diff(batch.sentences))
        np.add.at(counts, *batch.rows(values))
    return counts


def _descend(
    batches: Sequence[TrainingBatch],
    weights: Floats,
    steps: Floats,
    goals: tuple[float, float],
    passes: int,
    short_first: bool,
) -> None:
    """AdaGrad, with a step size of its own for each feature. Changes `weights` in place."""
    # The legacy generator, whose stream NumPy has promised never to change.
    random = np.random.RandomState(0)
    squares = np.full(TABLE_SIZE, 0.3)
    order = [(turn, index) for turn in range(passes) for index in random.permutation(len(batches))]
    for done, (turn, index) in enumerate(order):
        batch = batches[index]
        kept = (random.random_sample(batch.sentences[-1]) >= _DROPOUT) / (1 - _DROPOUT)
        only_short = short_first and turn == 0
        features, pulls = batch.rows(_pulls(batch, weights, kept, goals, only_short))
        rows, positions = np.unique(features, return_inverse=True)
        pull = np.bincount(positions, pulls, len(rows)) * (rows != 0)
        squares[rows] += pull * pull
        change = _RATE * (1 - done / len(order)) * steps[rows] * pull / np.sqrt(squares[rows])
        weights[rows] += np.where((change < 0) & (weights[rows] < 0), change * _EXCUSE_RATE, change)


def _pulls(
    batch: TrainingBatch,
    weights: Floats,
    kept: Floats,
    goals: tuple[float, float],
    only_short: bool,
) -> Floats:
    """How much each token's weight should rise."""
    tokens = weights[batch.dense].sum(0)
    tokens[batch.marked] += weights[batch.sparse].sum(0)
    margins, ends = batch.worst_runs(tokens * kept)
    best = np.where(batch.is_carrier, -np.inf, margins)

    text = batch.text
    worst = np.full(batch.size, -1e9)
    np.maximum.at(worst, text, best)
    nearness = np.maximum(1 - (worst[text] - best) / _NEAR_WORST, 0)
    blame = nearness * nearness
    blame /= np.maximum(np.bincount(text, blame)[text], 1)
    up = np.clip(goals[0] - worst[text], 0, _LARGEST_ERROR) * blame
    if only_short:
        up *= batch.candidates() <= _SHORT
    down = np.clip(best - goals[1], 0, _LARGEST_ERROR) * (blame + (1 - blame) * _OTHER_SENTENCES)
    damping = np.asarray(DAMPING)[ends - batch.sentences[:-1]]
    pull = np.where(batch.is_injection, up, -down) * batch.weights / damping

    size = len(tokens) + 1
    edges = np.bincount(batch.sentences[:-1], pull, size)
    edges -= np.bincount(ends, pull, size)
    spread: Floats = edges.cumsum()[:-1].round(9) * kept
    return spread
