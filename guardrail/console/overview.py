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
from guardrail.leakage.formats import LeakAlert
from guardrail.review.estimates import estimates
from guardrail.review.index import Filter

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
    """It answers with the counters, error rates and alerts of the overview page."""

    def __init__(
        self,
        config: Config,
        metrics_page: Callable[[], Awaitable[str]],
        cache: ReviewIndexCache,
        policies: Policies,
    ) -> None:
        self._config = config
        self._metrics_page = metrics_page
        self._cache = cache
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
        service = self._cache.service()
        leaks = (
            each for each in reversed(self._cache.alerts.recent) if isinstance(each, LeakAlert)
        )
        return {
            "hours": self._config.monitor.review.estimate_hours,
            "pipelines": {
                pipeline: {
                    "drawn": sum(each.drawn for each in strata.values()),
                    "reviewed": sum(each.reviewed for each in strata.values()),
                    "estimates": {name: each._asdict() for name, each in estimates(strata).items()},
                }
                for pipeline, strata in service.evidence().items()
            },
            "spikes": [
                {**each.model_dump(), "title": each.title, "summary": each.summary}
                for each in self._cache.alerts.open
            ],
            "leaks": [
                {"pipeline": each.pipeline, "at": each.at, "summary": each.summary}
                for each in islice(leaks, _RECENT_LEAKS)
            ],
        }

    def _queue(self) -> dict[str, Any]:
        if self._cache.state == "absent":
            return {"state": "absent"}
        service = self._cache.service()
        index = service.index
        return {
            "state": self._cache.state,
            "problem": self._cache.problem,
            "read": service.tailer.records,
            "skipped": service.skipped,
            "open": index.count(Filter(status="open")),
            "spikes": len(self._cache.alerts.open),
            "choices": {
                "pipeline": sorted(index.pipelines),
                "cause": sorted(index.causes),
                "group": sorted(index.groups),
            },
        }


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
