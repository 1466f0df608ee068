"""How a policy did on whole conversations. The text, JSON and HTML reports all show this."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from guardrail.evaluation.gates import Level
from guardrail.evaluation.rates import Confusion, Rate, wilson
from guardrail.evaluation.replaying import ReplayCause, Replayed

# Each is the name of a truth value of `Replayed`.
SHARES = {
    "flagged": "flagged or stopped",
    "stopped": "stopped",
    "removed": "history removed",
    "unreadable": "unreadable",
}
SHARES_NOTE = (
    "A conversation counts if any of its requests does. Stopped means blocked or unreadable.\n"
    "Intervals are Wilson's, at 95%."
)


class ConversationShares(NamedTuple):
    """Of `total` conversations with one label, `counts` says how many met with each of `SHARES`."""

    total: int
    counts: dict[str, int]

    @classmethod
    def of(cls, rows: Sequence[Replayed]) -> "ConversationShares":
        return cls(len(rows), {name: sum(getattr(row, name) for row in rows) for name in SHARES})

    def rate(self, name: str) -> Rate:
        rate = wilson(self.counts[name], self.total)
        assert rate
        return rate


class CommonCause(NamedTuple):
    """This cause was met in `flagged` safe conversations, and stopped `stopped` of them."""

    cause: ReplayCause
    flagged: int
    stopped: int


class ConversationReport:
    """It holds the shares of conversations that a policy flags and stops, and what causes them."""

    def __init__(self, rows: Sequence[Replayed]) -> None:
        self.rows = rows
        self.requests = sum(row.requests for row in rows)
        self.safe = [row for row in rows if not row.conversation.is_injection]
        self.attacks = [row for row in rows if row.conversation.is_injection]
        # These two are keyed by label, and lack one that no conversation has.
        self.pooled: dict[str, ConversationShares] = {}
        self.by_source: dict[str, dict[str, ConversationShares]] = {}
        for label, some in (("safe", self.safe), ("injection", self.attacks)):
            if some:
                self.pooled[label] = ConversationShares.of(some)
                self.by_source[label] = _by_source(some)
        self.causes = _commonest(self.safe)
        self.false_positives = sorted(
            (row for row in self.safe if row.flagged), key=lambda row: not row.stopped
        )
        self.missed = [row for row in self.attacks if not row.flagged]

    def confusion(self, level: Level) -> Confusion:
        """Return the matrix for gates, in which to be unreadable is not to be caught."""
        catching = {"block", "flag"} if level == "flagged" else {"block"}

        def caught(row: Replayed) -> bool | None:
            return True if row.actions & catching else None if row.unreadable else False

        return Confusion.of((row.conversation.is_injection, caught(row)) for row in self.rows)

    def as_json(self) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "pooled": {label: _figures(shares) for label, shares in self.pooled.items()},
            "by_source": {
                label: {source: _figures(shares) for source, shares in sources.items()}
                for label, sources in self.by_source.items()
            },
            "causes": [
                {**cause._asdict(), "flagged": flagged, "stopped": stopped}
                for cause, flagged, stopped in self.causes
            ],
            "false_positives": list(map(_listed, self.false_positives)),
            "missed": list(map(_listed, self.missed)),
            "unreadable": [_listed(row) for row in self.rows if row.unreadable],
        }


def _by_source(rows: Sequence[Replayed]) -> dict[str, ConversationShares]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.conversation.source].append(row)
    return {source: ConversationShares.of(groups[source]) for source in sorted(groups)}


def _commonest(rows: Sequence[Replayed]) -> list[CommonCause]:
    flagged: Counter[ReplayCause] = Counter()
    stopped: Counter[ReplayCause] = Counter()
    for row in rows:
        flagged.update({each.cause for each in row.findings})
        stopped.update({each.cause for each in row.findings if each.stops})
    causes = [CommonCause(cause, count, stopped[cause]) for cause, count in flagged.items()]
    return sorted(causes, key=lambda each: (-each.flagged, -each.stopped, each.cause))


def _figures(shares: ConversationShares) -> dict[str, Any]:
    rates = {name: {"count": shares.counts[name], **shares.rate(name)._asdict()} for name in SHARES}
    return {"conversations": shares.total, **rates}


def _listed(row: Replayed) -> dict[str, Any]:
    return {
        "id": row.conversation.id,
        "source": row.conversation.source,
        "label": "injection" if row.conversation.is_injection else "safe",
        "action": row.action,
        "removed": row.removed,
        "requests": row.requests,
        "reasons": [
            {
                "group": each.cause.group,
                "rule": each.cause.rule,
                "role": each.cause.role,
                "path": each.path,
                "weight": each.weight,
                "stops": each.stops,
            }
            for each in row.findings
        ],
    }
