"""The traffic, from this server's metrics; the estimates and alerts, from the topics."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from guardrail.api.policies import Policies
from guardrail.config.model import Config
from guardrail.console.cache import ReviewIndexCache
from guardrail.evaluation.rates import wilson
from guardrail.kafka.records import now
from guardrail.review.estimates import estimates
from guardrail.review.index import Filter
from guardrail.review.service import ReviewService
from guardrail.spikes.alerts import LeakAlert, TrafficAlert

# For each metric: its name in the answer, and the label that divides it.
_SERIES = {
    "guardrail_records_total": ("actions", "action"),
    "guardrail_injection_reasons_total": ("reasons", "group"),
    "guardrail_pii_masked_total": ("masked", "type"),
    "guardrail_canaries_total": ("canaries", "outcome"),
    "guardrail_audited_records_total": ("audits", "outcome"),
    "guardrail_lag_records": ("lag", "pipeline"),
}
_LEAK_RATES = (("canaries", "leaked", "caught"), ("audits", "leak", "clean"))
_RECENT_LEAKS = 5


class Overview:
    def __init__(
        self,
        config: Config,
        metrics_page: Callable[[], Awaitable[str]],
        mirror: ReviewIndexCache,
        policies: Policies,
    ) -> None:
        self._config = config
        self._metrics_page = metrics_page
        self._mirror = mirror
        self._policies = policies

    async def status(self, _body: bytes) -> dict[str, Any]:
        """What every view asks for again and again. The page works out the rates."""
        current = self._policies.config
        return {
            "traffic": traffic(await self._metrics_page()),
            "now": now(),
            "queue": self._queue(),
            "policies": sorted(current.policy_names(), key=lambda n: n != current.http.policy),
        }

    async def quality(self, _body: bytes) -> dict[str, Any]:
        desk = self._mirror.desk()
        leaks = (each for each in reversed(desk.alerts) if isinstance(each, LeakAlert))
        return {
            "hours": self._config.monitor.review.estimate_hours,
            "pipelines": {
                pipeline: {
                    "drawn": sum(each.drawn for each in strata.values()),
                    "reviewed": sum(each.reviewed for each in strata.values()),
                    "estimates": {name: each._asdict() for name, each in estimates(strata).items()},
                }
                for pipeline, strata in desk.evidence().items()
            },
            "spikes": [
                {**each.model_dump(), "title": each.title, "summary": each.summary}
                for each in _open_alerts(desk)
            ],
            "leaks": [
                {"pipeline": each.pipeline, "at": each.at, "summary": each.summary}
                for each in islice(leaks, _RECENT_LEAKS)
            ],
        }

    def _queue(self) -> dict[str, Any]:
        if self._mirror.state == "absent":
            return {"state": "absent"}
        desk = self._mirror.desk()
        index = desk.index
        return {
            "state": self._mirror.state,
            "problem": self._mirror.problem,
            "read": desk.follower.records,
            "skipped": desk.skipped,
            "open": index.count(Filter(status="open")),
            "spikes": len(_open_alerts(desk)),
            "choices": {
                "pipeline": sorted(index.pipelines),
                "cause": sorted(index.causes),
                "group": sorted(index.groups),
            },
        }


def _open_alerts(desk: ReviewService) -> list[TrafficAlert]:
    """Return them with the latest to open first."""
    known = (*desk.open_spikes.values(), *desk.alerts)
    latest = {(it.pipeline, it.name): it for it in known if isinstance(it, TrafficAlert)}
    firing = (each for each in latest.values() if each.status == "firing")
    return sorted(firing, key=lambda each: -each.started_at)


def traffic(page: str) -> dict[str, dict[str, Any]]:
    """For each pipeline, its counters that are not zero, and the leak rates that they give."""
    # The parser is slow, and most of the page is of no interest.
    lines = (each for each in page.splitlines() if each.startswith(tuple(_SERIES)))
    found: dict[str, dict[str, Any]] = defaultdict(
        lambda: {name: Counter() for name, _ in _SERIES.values()}
    )
    wanted = "\n".join(each for each in lines if not each.endswith(" 0.0"))
    for family in text_string_to_metric_families(wanted):
        for sample in family.samples:
            name, label = _SERIES[sample.name]
            found[sample.labels["pipeline"]][name][sample.labels[label]] += int(sample.value)
    for counts in found.values():
        counts["leak_rates"] = {
            name: _rate(counts[name][bad], counts[name][bad] + counts[name][good])
            for name, bad, good in _LEAK_RATES
        }
    return dict(found)


def _rate(hits: int, total: int) -> dict[str, float] | None:
    if (rate := wilson(hits, total)) is None:
        return None
    return {"estimate": rate.value, "lower": rate.low, "upper": rate.high, "of": total}
