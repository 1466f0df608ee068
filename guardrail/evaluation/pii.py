"""Score masks against labelled spans.

A labelled span is found only if every letter and digit of it is masked, under whatever type. A mask
is right if it overlaps a labelled span, ignored if it overlaps only `OTHER`, and false otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from guardrail.detectors.pii.rule import PiiFinding

OTHER = "OTHER"
# Reported together as well, since most tools find these.
STRUCTURED = ("SSN", "CREDIT_CARD", "EMAIL", "PHONE", "IP_ADDRESS", "IBAN")


class Labelled(NamedTuple):
    """This text has its PII marked."""

    id: str
    text: str
    spans: Sequence[PiiFinding]
    source: str


def spans_in(row: dict[str, Any], length: int | None) -> list[PiiFinding]:
    if not isinstance(row.get("spans"), list):
        raise ValueError('"spans" must be a list' if "spans" in row else '"spans" is missing')
    spans = []
    for index, span in enumerate(row["spans"]):
        match span:
            case {"start": int(start), "end": int(end), "type": str(kind)} if (
                0 <= start < end and kind
            ):
                if length is not None and end > length:
                    raise ValueError(
                        f"spans[{index}] ends after the text; offsets count code points"
                    )
                spans.append((start, end, kind.strip().upper()))
            case _:
                raise ValueError(
                    f'spans[{index}] needs a "type", and whole numbers "start" < "end"'
                )
    return spans


class PiiCounts:
    """It adds up how the masks compare with the labels."""

    def __init__(self) -> None:
        self._instances: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._records: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[str] = Counter()

    def add(self, row: Labelled, masks: Sequence[PiiFinding]) -> None:
        gold = [span for span in row.spans if span[2] != OTHER]
        masked, sensitive, labelled = (
            _covered(row.text, each) for each in (masks, gold, row.spans)
        )
        outcomes = []
        for start, end, kind in gold:
            hidden = all(masked[at] or not row.text[at].isalnum() for at in range(start, end))
            outcomes.append((kind, "found" if hidden else "leaked"))
        for start, end, kind in masks:
            if any(sensitive[start:end]):
                outcomes.append((kind, "right"))
            elif not any(labelled[start:end]):
                outcomes.append((kind, "false"))

        in_record: defaultdict[str, set[str]] = defaultdict(set)
        for kind, outcome in outcomes:
            for group in (kind, "all", *(("structured",) if kind in STRUCTURED else ())):
                self._instances[group][outcome] += 1
                in_record[group].add(outcome)
        # One leak spoils a record, and so does one false mask.
        for group, seen in in_record.items():
            for worse, better in (("leaked", "found"), ("false", "right")):
                if worse in seen or better in seen:
                    self._records[group][worse if worse in seen else better] += 1

        self._totals["records"] += 1
        if row.source.startswith("log/"):
            self._totals["log_lines"] += 1
            self._totals["false"] += sum(outcome == "false" for _, outcome in outcomes)

    def report(self) -> dict[str, Any]:
        lines = self._totals["log_lines"]
        return {
            "records": self._totals["records"],
            "by_instance": _rates(self._instances),
            "by_record": _rates(self._records),
            "log_lines": lines,
            "false_masks_per_1000_log_lines": _share(1000 * self._totals["false"], lines),
        }


def _covered(text: str, spans: Iterable[PiiFinding]) -> bytearray:
    covered = bytearray(len(text))
    for start, end, _ in spans:
        covered[start:end] = b"\1" * (end - start)
    return covered


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _rates(groups: dict[str, Counter[str]]) -> dict[str, dict[str, Any]]:
    rates = {}
    for group in sorted(groups, key=lambda name: (name == "all", name == "structured", name)):
        counts = groups[group]
        labelled = counts["found"] + counts["leaked"]
        precision = _share(counts["right"], counts["right"] + counts["false"])
        recall = _share(counts["found"], labelled)
        f1 = None
        if precision is not None and recall is not None:
            f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        rates[group] = {
            "labelled": labelled,
            "leaked": counts["leaked"],
            "false_masks": counts["false"],
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "leakage": _share(counts["leaked"], labelled),
        }
    return rates
