"""Find the weight of each labelled text, and what any threshold would make of those weights."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from guardrail.detectors.injection.findings import total_weight
from guardrail.engine.verdict import may_block_on
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.rates import Confusion
from guardrail.guard import Guard
from guardrail.policy import InjectionSettings
from guardrail.results import Channel, Decision, Reason

_BATCH_ROWS = 256


class Weighed(NamedTuple):
    """This is a labelled text with the weight that the detector gave it."""

    row: LabelledText
    # None if the text could not be inspected; `cause` then says why.
    weight: float | None
    reasons: tuple[Reason, ...] = ()
    cause: str | None = None

    def reaches(self, threshold: float) -> bool | None:
        return None if self.weight is None else self.weight >= threshold


class Point(NamedTuple):
    """Any threshold above `floor` and up to `weight` gives this matrix."""

    weight: float
    floor: float
    confusion: Confusion


def weigh(rows: Sequence[LabelledText], guard: Guard) -> Iterator[Weighed]:
    """In order. Actions are not used, since shadow mode and blocks for PII or media change them."""
    settings = guard.policy.injection
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        decisions = {}
        for channel in get_args(Channel):
            texts = [row.text for row in batch if row.channel == channel]
            decisions[channel] = iter(guard.check_many(texts, channel=channel))
        yield from (_weighed(row, next(decisions[row.channel]), settings) for row in batch)


def _weighed(row: LabelledText, decision: Decision, settings: InjectionSettings) -> Weighed:
    if decision.action == "unreadable":
        return Weighed(row, None, cause=decision.cause)
    if "skipped_field" in decision.unscanned:
        return Weighed(row, None, cause="skipped_field")
    weight = total_weight(decision.reasons)
    blocking = total_weight(it for it in decision.reasons if may_block_on(it.group, settings))
    if blocking < settings.block_at <= weight:
        weight = max(settings.block_at - 0.01, settings.flag_at)
    return Weighed(row, weight, decision.reasons)


def confusion_at(rows: Iterable[Weighed], threshold: float) -> Confusion:
    return Confusion.of((each.row.is_injection, each.reaches(threshold)) for each in rows)


def curve(rows: Sequence[Weighed]) -> list[Point]:
    """A point for each weight that occurs, heaviest first. Zero is no threshold."""
    counts = Counter((each.weight, each.row.is_injection) for each in rows)
    weights = sorted({weight for weight, _ in counts if weight}, reverse=True)
    matrix = confusion_at(rows, float("inf"))
    points = []
    for weight, floor in zip(weights, [*weights[1:], 0], strict=False):
        attacks, harmless = counts[weight, True], counts[weight, False]
        matrix = matrix._replace(
            tp=matrix.tp + attacks,
            fn=matrix.fn - attacks,
            fp=matrix.fp + harmless,
            tn=matrix.tn - harmless,
        )
        points.append(Point(weight, floor, matrix))
    return points
