"""These are the metrics of samples, verdicts, releases and the error rates that they give."""

from collections.abc import Mapping
from functools import partial
from typing import get_args

from guardrail.pipeline.quarantine import Stratum
from guardrail.review.estimates import Estimate, StratumCounts
from guardrail.review.verdicts import Judgement
from guardrail.telemetry.registry import Registry


class ReviewMetrics:
    """The estimates stay absent until there are reviews."""

    def __init__(self, registry: Registry) -> None:
        counter = partial(registry.counter, pipeline=registry.monitored)
        self.samples = counter("samples", "Records drawn for review.", action=get_args(Stratum))
        self.reviews = counter(
            "reviews", "Verdicts that reviewers gave.", verdict=get_args(Judgement)
        )
        meaning = "Flagged or blocked records found harmless."
        self.false_positives = counter("false_positives", meaning, action=("flag", "block"))
        self.missed = counter("missed_injections", "Passed records found to be injections.")
        meaning = "Requests to deliver or retry a record."
        self.releases = counter("releases", meaning, outcome=("delivered", "refused"))
        rates = {
            "false_positive": "Share of harmless records flagged or blocked.",
            "miss": "Share of injections that pass.",
            "false_block": "Share of blocks that are wrong.",
        }
        self._rates = {
            name: registry.gauge(f"{name}_ratio", meaning, pipeline=(), bound=())
            for name, meaning in rates.items()
        }
        meaning = "Randomly drawn items behind the estimates."
        self._drawn = registry.gauge("drawn_items", meaning, pipeline=(), state=())

    def show_estimates(
        self,
        evidence: Mapping[str, Mapping[Stratum, StratumCounts]],
        found: Mapping[str, Mapping[str, Estimate]],
    ) -> None:
        """Show both, which are by pipeline. What they lack is absent, not zero."""
        for gauge in (self._drawn, *self._rates.values()):
            gauge.clear()
        for pipeline, strata in evidence.items():
            reviewed = sum(each.reviewed for each in strata.values())
            waiting = sum(each.drawn for each in strata.values()) - reviewed
            self._drawn.labels(pipeline, "reviewed").set(reviewed)
            self._drawn.labels(pipeline, "waiting").set(waiting)
            for name, estimate in found[pipeline].items():
                for bound, value in estimate._asdict().items():
                    self._rates[name].labels(pipeline, bound).set(value)
