"""Follow one share of a pipeline's records, as a whole and for each tenant, and find its rises."""

from collections import Counter, deque
from typing import NamedTuple

from guardrail.config.monitor import SpikeSettings
from guardrail.spikes.reports import PIECE_RECORDS, Hits, OffsetRangeCounts
from guardrail.spikes.series import COLD_RECORDS, Rise, Rules, Series
from guardrail.spikes.tenants import Tenants

# An alert names this many reasons, tenants and examples.
NAMED = 5
_MOST_MARKS = 50_000
_MOST_EVIDENCE = 5000
# Marks are not saved, so for this many windows after a start, a resent turn is only remembered.
_LEARNING_WINDOWS = 5
_INSTANT = 0.001


class Rises(NamedTuple):
    """The pipeline as a whole has risen, or some of its tenants, or both."""

    whole: Rise | None
    tenants: dict[str, Rise]

    @property
    def main(self) -> Rise:
        return self.whole or max(self.tenants.values(), key=lambda each: each.hits)


class Measure:
    """It counts the `hits` of the stretches that it is given, and a resent turn only once."""

    def __init__(self, settings: SpikeSettings) -> None:
        self.series = Series()
        self.tenants = Tenants()
        self.now = 0.0
        self._settings = settings
        self._rules = Rules(settings, buckets=30, evidence=24)
        # There are many tenants, so each needs more to be believed.
        self._tenant_rules = Rules(settings, buckets=6, evidence=32)
        self._marks: dict[int, None] = {}
        self._learning_until: float | None = None
        self._evidence: deque[tuple[float, Hits]] = deque(maxlen=_MOST_EVIDENCE)

    def take(
        self, now: float, stretches: list[OffsetRangeCounts], established: Tenants | None = None
    ) -> Rises | None:
        """Return the rises that these stretches add to.

        A tenant with no baseline here is held against the pipeline, unless it has one in
        `established`.
        """
        self.now = now
        if self._learning_until is None:
            self._learning_until = now + _LEARNING_WINDOWS * self._settings.window_seconds
        if stretches and self.series.is_new(now, self._rules):
            # A first burst has no past but its own beginning.
            hits = [new for each in stretches for new in self._add([each], self._is_piece_full())]
        else:
            hits = self._add(stretches)
        whole = self.series.judge(self._rules)
        tenants = self._count_tenants(stretches, hits, established)
        return Rises(whole, tenants) if (whole and hits) or tenants else None

    def behind(self, rises: Rises) -> list[Hits]:
        """Return the latest hits that lie within the time and the scope of `rises`."""
        since = rises.main.since
        return [
            hits
            for at, hits in self._evidence
            if at >= since and (rises.whole or hits.tenant in rises.tenants)
        ]

    def _add(self, stretches: list[OffsetRangeCounts], apart: bool = False) -> list[Hits]:
        """Returns the hits that count."""
        self.now += _INSTANT * apart
        hits = [new for each in stretches for found in each.hits if (new := self._new(found))]
        self._evidence += ((self.now, each) for each in hits)
        records, found = (sum(each.records for each in some) for some in (stretches, hits))
        self.series.add(self.now, records, min(found, records), self._rules, apart)
        return hits

    def _is_piece_full(self) -> bool:
        return bool(self.series.window) and self.series.window[-1].records >= PIECE_RECORDS

    def _new(self, hits: Hits) -> Hits | None:
        is_known = self._marks.pop(hits.mark, True) is None
        self._marks[hits.mark] = None
        if len(self._marks) > _MOST_MARKS:
            self._marks = dict.fromkeys(list(self._marks)[_MOST_MARKS // 10 :])
        if not hits.resent:
            return hits
        is_learning = self.now < (self._learning_until or 0)
        return None if is_known or is_learning else hits._replace(records=1)

    def _count_tenants(
        self, stretches: list[OffsetRangeCounts], hits: list[Hits], established: Tenants | None
    ) -> dict[str, Rise]:
        records: Counter[str] = Counter()
        found: Counter[str | None] = Counter()
        for stretch in stretches:
            records.update(stretch.tenants)
        for each in hits:
            found[each.tenant] += each.records
        rises, rules = {}, self._tenant_rules
        for tenant, count in records.items():
            series = self.tenants.get(tenant)
            series.add(self.now, count, found[tenant], rules)
            if series.window and (found[tenant] or series.hot_since):
                is_old = established and established.get(tenant).baseline.records >= COLD_RECORDS
                others = None if is_old else self.series.usual_before(series.window[0].start)
                if (rise := series.judge(rules, others)) and found[tenant]:
                    rises[tenant] = rise
            self.tenants.put(tenant, series, self._settings.max_tenants)
        return rises


def top_reasons(found: list[Hits]) -> dict[str, int]:
    """Return the most frequent feature groups, with their records."""
    reasons: Counter[str] = Counter()
    for hits in found:
        reasons.update(dict.fromkeys(hits.groups, hits.records))
    return dict(reasons.most_common(NAMED))
