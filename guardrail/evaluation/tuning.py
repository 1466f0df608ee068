"""Choose the two thresholds from weighed rows."""

from collections.abc import Sequence
from typing import NamedTuple

from guardrail.evaluation.gates import Gate, Level
from guardrail.evaluation.rates import Metric, percent
from guardrail.evaluation.weighing import Point, Weighed, curve


class Thresholds(NamedTuple):
    flag_at: float
    block_at: float


class UnreachableError(Exception):
    """No threshold does what was asked and still catches an attack."""


def tune(
    rows: Sequence[Weighed],
    current: Thresholds,
    max_fpr: float | None = None,
    max_block_fpr: float | None = None,
) -> Thresholds:
    """`rows` has both labels. Without a rate, flagging gets the best F1 and blocking stays put."""
    points = [point for point in curve(rows) if point.confusion.tp]
    if not points:
        raise UnreachableError("no threshold catches an attack: none of them has any weight")
    block_at = current.block_at
    if max_block_fpr is not None:
        block_at = _within(_most_recall(points, "blocked", max_block_fpr), block_at)
    if max_fpr is not None:
        flag_at = _within(_most_recall(points, "flagged", max_fpr), current.flag_at)
    elif max_block_fpr is None:
        flag_at = _within(_best(points, "f1"), current.flag_at)
    else:
        # What is blocked counts as flagged too, so a higher threshold would have no effect.
        lower = [point for point in points if point.floor < block_at]
        flag_at = min(_within(_best(lower, "f1"), current.flag_at), block_at)
    return Thresholds(flag_at, max(flag_at, block_at))


def _most_recall(points: list[Point], level: Level, limit: float) -> Point:
    # The test that `eval` applies, so that what is tuned here passes there.
    gate = Gate(level, "fpr", limit)
    if allowed := [point for point in points if gate.measure(point.confusion).passed]:
        return _best(allowed, "recall")
    strictest = points[0].confusion
    worst = strictest.at_worst()
    message = (
        f"{gate} can't be reached: the highest threshold that catches an attack,"
        f" {points[0].weight:.10g}, also stops {worst.fp:,} of {worst.harmless:,} safe rows"
        f" ({percent(worst.fp / worst.harmless)})"
    )
    if strictest.unreadable_harmless:
        message += f", counting {strictest.unreadable_harmless:,} unreadable"
    raise UnreachableError(message)


def _best(points: list[Point], metric: Metric) -> Point:
    """Of equals the first, which has the fewest false positives."""

    def value(point: Point) -> float:
        rate = point.confusion.at_worst().rate(metric)
        return rate.value if rate else 0

    return max(points, key=value)


def _within(point: Point, current: float) -> float:
    """The rows give no cause to move a threshold that fits. A new one keeps clear of both sides."""
    middle = (point.floor + point.weight) / 2
    choices = (current, round(middle, 3), round(middle, 7), point.weight)
    return next(choice for choice in choices if point.floor < choice <= point.weight)
