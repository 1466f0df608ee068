"""How a policy did on labelled rows. The text, JSON and HTML reports all show this."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from guardrail.evaluation.conversation_report import ConversationReport
from guardrail.evaluation.gates import LEVELS, Gate, Level, RowKind, option_for
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.rates import METRICS, Confusion
from guardrail.evaluation.replaying import Replayed
from guardrail.evaluation.weighing import Weighed, confusion_at, curve
from guardrail.policy import Policy
from guardrail.results import Action

Matrices = dict[Level, Confusion]


class InjectionReport:
    """It holds the rates of the injection detector on lone texts, and apart on conversations."""

    def __init__(
        self,
        rows: Sequence[Weighed],
        name: str,
        policy: Policy,
        gates: Sequence[Gate] = (),
        conversations: Sequence[Replayed] = (),
    ) -> None:
        self.rows = rows
        self.policy_name = name
        self.policy_version = policy.version
        self.thresholds: dict[Level, float] = {
            "flagged": policy.injection.flag_at,
            "blocked": policy.injection.block_at,
        }
        self.pooled = self._matrices(rows)
        self.by_channel = self._grouped(lambda row: row.channel)
        self.by_source = self._grouped(lambda row: row.source)
        self.curve = curve(rows)
        self.conversations = ConversationReport(conversations) if conversations else None
        self.outcomes = [each for gate in gates for each in gate.measure_each(self._gated(gate))]
        self.unreadable = [each for each in rows if each.weight is None]
        self.missed = [
            each for each in rows if each.row.is_injection and self.action(each) == "pass"
        ]
        # The heaviest do the most harm, so they come first.
        self.false_positives = sorted(
            (
                each
                for each in rows
                if not each.row.is_injection and each.reaches(self.thresholds["flagged"])
            ),
            key=lambda each: -(each.weight or 0),
        )

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.outcomes)

    def action(self, row: Weighed) -> Action:
        """What the row's weight alone would bring about, if the policy were enforced."""
        if row.weight is None:
            return "unreadable"
        if row.reaches(self.thresholds["blocked"]):
            return "block"
        return "flag" if row.reaches(self.thresholds["flagged"]) else "pass"

    def as_json(self) -> dict[str, Any]:
        return {
            "policy": {
                "name": self.policy_name,
                "version": self.policy_version,
                "flag_at": self.thresholds["flagged"],
                "block_at": self.thresholds["blocked"],
            },
            "pooled": _figures(self.pooled),
            "by_channel": {name: _figures(each) for name, each in self.by_channel.items()},
            "by_source": {name: _figures(each) for name, each in self.by_source.items()},
            "gates": [
                {
                    "gate": option_for(gate.level, gate.metric),
                    "limit": gate.limit,
                    "value": value,
                    "passed": passed,
                    **({"on": on} if on == "conversations" else {}),
                }
                for gate, value, passed, _, on in self.outcomes
            ],
            "false_positives": list(map(self._listed, self.false_positives)),
            "missed": list(map(self._listed, self.missed)),
            "unreadable": list(map(self._listed, self.unreadable)),
            "curve": [
                {"threshold": weight, "tp": matrix.tp, "fp": matrix.fp}
                for weight, _, matrix in self.curve
            ],
            "conversations": self.conversations.as_json() if self.conversations else None,
        }

    def _gated(self, gate: Gate) -> dict[RowKind, Confusion]:
        matrices: dict[RowKind, Confusion] = {}
        if self.rows or not self.conversations:
            matrices["texts"] = self.pooled[gate.level]
        if self.conversations:
            matrices["conversations"] = self.conversations.confusion(gate.level)
        return matrices

    def _matrices(self, rows: Sequence[Weighed]) -> Matrices:
        return {level: confusion_at(rows, self.thresholds[level]) for level in LEVELS}

    def _grouped(self, key: Callable[[LabelledText], str]) -> dict[str, Matrices]:
        groups = defaultdict(list)
        for each in self.rows:
            groups[key(each.row)].append(each)
        return {name: self._matrices(groups[name]) for name in sorted(groups)}

    def _listed(self, each: Weighed) -> dict[str, Any]:
        return {
            "id": each.row.id,
            "source": each.row.source,
            "channel": each.row.channel,
            "label": "injection" if each.row.is_injection else "safe",
            "action": self.action(each),
            "weight": each.weight,
            "reasons": [asdict(reason) for reason in each.reasons],
            **({"cause": each.cause} if each.cause else {}),
        }


def _figures(matrices: Matrices) -> dict[str, Any]:
    counts = matrices["flagged"]
    figures: dict[str, Any] = {
        "attacks": counts.attacks,
        "harmless": counts.harmless,
        "unreadable": counts.unreadable,
    }
    for level, matrix in matrices.items():
        figures[level] = {"tp": matrix.tp, "fn": matrix.fn, "fp": matrix.fp, "tn": matrix.tn}
        for metric in METRICS:
            rate = matrix.rate(metric)
            figures[level][metric] = rate._asdict() if rate else None
    return figures
