"""Draw recall against the false-positive rate, as inline SVG."""

import math
from collections.abc import Iterator

from guardrail.evaluation.gates import LEVELS, Level
from guardrail.evaluation.injection import InjectionReport
from guardrail.evaluation.rates import Confusion, percent

_WIDTH, _HEIGHT = 960, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 936, 24, 344
# A logarithmic axis has no zero, so zero gets a place of its own, this far to the left.
_ZERO_GAP = 70
_MOST_DOTS = 400
_KEYS: dict[Level, str] = {"flagged": "flag_at", "blocked": "block_at"}


def trade_off(report: InjectionReport) -> str:
    """The rows must have both labels."""
    chart = _Chart(report.pooled["flagged"].harmless)
    return "\n".join(
        [
            f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img"'
            ' aria-label="Recall against the false-positive rate, for every threshold">',
            *chart.axes(),
            *chart.curve(report),
            *(chart.marker(report, level) for level in LEVELS),
            "</svg>",
        ]
    )


class _Chart:
    def __init__(self, harmless: int) -> None:
        # Enough to give a single false positive a place.
        self._decades = max(1, math.ceil(math.log10(harmless)))

    def axes(self) -> Iterator[str]:
        for step in range(6):
            y = _y(step / 5)
            yield f'<path class="grid" d="M{_LEFT} {y}H{_RIGHT}"/>'
            yield f'<text x="{_LEFT - 12}" y="{y + 4}" text-anchor="end">{step * 20}%</text>'
        for rate in (0, *(10.0**-power for power in range(self._decades + 1))):
            x = self._x(rate)
            yield f'<path class="grid" d="M{x} {_TOP}V{_BOTTOM}"/>'
            yield f'<text x="{x}" y="{_BOTTOM + 22}" text-anchor="middle">{rate * 100:g}%</text>'
        yield (
            f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 8}" text-anchor="middle">'
            "False-positive rate (logarithmic)</text>"
            f'<text transform="translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)"'
            ' text-anchor="middle">Recall</text>'
        )

    def curve(self, report: InjectionReport) -> Iterator[str]:
        places = [self._place(point.confusion) for point in report.curve]
        # Steps, since no threshold gives what lies on a slope between two points.
        steps = "".join(f"H{x}V{y}" for x, y in places)
        yield f'<path class="curve" d="M{_LEFT} {_BOTTOM}{steps}"/>'
        dots = list(zip(report.curve, places, strict=True))
        for (weight, _, matrix), (x, y) in dots[:: len(dots) // _MOST_DOTS + 1]:
            yield (
                f'<circle class="dot" cx="{x}" cy="{y}" r="4">'
                f"<title>Threshold {weight:.10g}: {_summary(matrix)}</title></circle>"
            )

    def marker(self, report: InjectionReport, level: Level) -> str:
        matrix = report.pooled[level]
        recall, fpr = matrix.rate("recall"), matrix.rate("fpr")
        assert recall
        assert fpr
        x, y = self._place(matrix)
        whiskers = (
            f"M{self._x(fpr.low)} {y}H{self._x(fpr.high)}M{x} {_y(recall.low)}V{_y(recall.high)}"
        )
        # Flagging is never below blocking, so labels that part this way can't collide.
        label_y = y - 10 if level == "flagged" else min(y + 20, _BOTTOM + 10)
        label_x, anchor = (x + 12, "start") if x < _WIDTH * 0.8 else (x - 12, "end")
        label = f"{_KEYS[level]} {report.thresholds[level]:.10g}"
        return (
            f'<g class="marker {level}"><title>{label}: {_summary(matrix)}</title>'
            f'<path d="{whiskers}"/>'
            f'<circle cx="{x}" cy="{y}" r="{8 if level == "flagged" else 5.5}"/>'
            f'<text x="{label_x}" y="{label_y}" text-anchor="{anchor}">{label}</text></g>'
        )

    def _place(self, matrix: Confusion) -> tuple[float, float]:
        return self._x(matrix.fp / matrix.harmless), _y(matrix.tp / matrix.attacks)

    def _x(self, rate: float) -> float:
        if not rate:
            return _LEFT
        start = _LEFT + _ZERO_GAP
        x = _RIGHT + (_RIGHT - start) * math.log10(rate) / self._decades
        return round(max(x, _LEFT), 1)


def _y(recall: float) -> float:
    return round(_BOTTOM - recall * (_BOTTOM - _TOP), 1)


def _summary(matrix: Confusion) -> str:
    recall, fpr = matrix.tp / matrix.attacks, matrix.fp / matrix.harmless
    return f"recall {percent(recall)}, false positives {percent(fpr)}"
