"""Score the claim checker against labels, source by source."""

from collections import Counter, defaultdict
from typing import Any

VERDICTS = ("supported", "contradicted", "insufficient")
_BY_FINDING = {"confirmed": "supported", "contradicted": "contradicted"}

# How often each label met each prediction.
Confusion = Counter[tuple[Any, Any]]


class ClaimCounts:
    """It adds up how the checker's findings compare with the labels."""

    def __init__(self) -> None:
        self._claims: defaultdict[str, Confusion] = defaultdict(Counter)
        self._answers: defaultdict[str, Confusion] = defaultdict(Counter)
        self._sentences: defaultdict[str, Confusion] = defaultdict(Counter)
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._timed: Counter[str] = Counter()

    def add_claim(self, source: str, label: str, finding: str) -> None:
        self._claims[source][label, _BY_FINDING.get(finding, "insufficient")] += 1

    def add_answer(self, source: str, is_faithful: bool, is_grounded: bool) -> None:
        self._answers[source][is_faithful, is_grounded] += 1

    def add_sentence(self, source: str, is_worthy: bool, is_checked: bool) -> None:
        self._sentences[source][is_worthy, is_checked] += 1

    def add_time(self, source: str, seconds: float, claims: int) -> None:
        self._seconds[source] += seconds
        self._timed[source] += claims

    def as_json(self) -> dict[str, Any]:
        """Shares are from 0 to 1, and None where there is no row to tell."""
        pooled = _two_way(sum(self._claims.values(), Counter()))
        return {
            "v": 1,
            "claims": {
                source: {
                    "rows": each.total(),
                    "macro_f1": _macro_f1(each),
                    "balanced_accuracy": _balanced_accuracy(_two_way(each)),
                    "unsupported_confirmed": _share(_two_way(each), False, True),
                    "cpu_ms_per_claim": self._milliseconds(source),
                }
                for source, each in self._claims.items()
            },
            "answers": {
                source: {
                    "rows": each.total(),
                    "balanced_accuracy": _balanced_accuracy(each),
                    "unfaithful_caught": _share(each, False, False),
                    "faithful_passed": _share(each, True, True),
                    "cpu_ms_per_claim": self._milliseconds(source),
                }
                for source, each in self._answers.items()
            },
            "sentences": {
                source: {
                    "rows": each.total(),
                    "worthy_checked": _share(each, True, True),
                    "others_skipped": _share(each, False, False),
                }
                for source, each in self._sentences.items()
            },
            "unsupported_confirmed": _share(pooled, False, True),
            "cpu_ms_per_claim": self._milliseconds(*self._timed),
        }

    def _milliseconds(self, *sources: str) -> int | None:
        count = sum(self._timed[source] for source in sources)
        return round(1000 * sum(self._seconds[each] for each in sources) / count) if count else None


def render(report: dict[str, Any]) -> str:
    lines = []
    for section in ("claims", "answers", "sentences"):
        if sources := report[section]:
            columns = list(next(iter(sources.values())))
            width = max(map(len, [section, *sources]))
            lines.append("  ".join([section.ljust(width), *columns]))
            for source, figures in sources.items():
                cells = (_cell(figures[column]).rjust(len(column)) for column in columns)
                lines.append("  ".join([source.ljust(width), *cells]))
            lines.append("")
    for key in ("unsupported_confirmed", "cpu_ms_per_claim"):
        if report[key] is not None:
            lines.append(f"{key}, over all sources: {_cell(report[key])}")
    return "\n".join(lines).rstrip() + "\n"


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}" if isinstance(value, float) else str(value)


def _two_way(confusion: Confusion) -> Confusion:
    merged: Confusion = Counter()
    for (label, predicted), count in confusion.items():
        merged[label == "supported", predicted == "supported"] += count
    return merged


def _share(confusion: Confusion, label: bool, predicted: bool) -> float | None:
    total = confusion[label, True] + confusion[label, False]
    return confusion[label, predicted] / total if total else None


def _balanced_accuracy(confusion: Confusion) -> float | None:
    yes, no = _share(confusion, True, True), _share(confusion, False, False)
    return None if yes is None or no is None else (yes + no) / 2


def _macro_f1(confusion: Confusion) -> float:
    """Over the labels that the source has. Predicting another one is a miss."""
    scores = []
    for label in {label for label, _ in confusion}:
        met = sum(count * pair.count(label) for pair, count in confusion.items())
        scores.append(2 * confusion[label, label] / met)
    return sum(sorted(scores)) / len(scores)
