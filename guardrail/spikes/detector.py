"""Open and resolve one pipeline's alerts.

Injections and blocks are measured apart, so no number of flags can hide a rise in blocks. A rise in
either opens the spike. If blocks rise while a spike of flags is open, a second alert escalates it.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from guardrail.config.monitor import SpikeSettings
from guardrail.spikes.alerts import SpikeAlert, TrafficAlert, alert_id
from guardrail.spikes.flags import FlagShare
from guardrail.spikes.measure import NAMED, Measure, Rises, top_reasons
from guardrail.spikes.reports import Counts, OffsetRangeCounts

# A tenant that steadily has the default minimum of blocks in each window has a baseline after this.
_CATCHING_UP_WINDOWS = 20


class Reached(NamedTuple):
    """This is how far a source partition has been counted, so that a repeat is left out."""

    offset: int
    at: float


@dataclass(slots=True)
class BlockState:
    """This is what is saved about a rise in blocks."""

    # The last time that blocks were high and an open alert said so.
    hot_at: float = 0
    escalation: SpikeAlert | None = None
    # The last time that records were counted with no word of which were blocks.
    unknown_at: float = 0


class SpikeDetector:
    """It takes one pipeline's counts, and returns the alerts that open or resolve."""

    def __init__(self, pipeline: str, settings: SpikeSettings) -> None:
        self.pipeline = pipeline
        self.injections = Measure(settings)
        self.blocks = Measure(settings)
        self.flags = FlagShare()
        self.spike: SpikeAlert | None = None
        # None until the first report after a restart from baselines that had no blocks.
        self.block_state: BlockState | None = BlockState()
        self.now = self.hot_at = 0.0
        # For each source partition, the last offset that was counted.
        self.reached: dict[int, Reached] = {}
        self._settings = settings

    @property
    def escalation(self) -> SpikeAlert | None:
        return self.block_state.escalation if self.block_state else None

    @property
    def open_alerts(self) -> list[TrafficAlert]:
        return [each for each in (self.spike, self.escalation, self.flags.alert) if each]

    @property
    def is_saved(self) -> bool:
        return self.injections.tenants.is_saved and self.blocks.tenants.is_saved

    def take(self, report: Counts, clock: float) -> list[TrafficAlert]:
        """Return the alerts that open or resolve with this report. `clock` is the time of day."""
        settings = self._settings
        # A relay whose clock is far ahead must not stop time for the others.
        now = self.now = max(self.now, min(report.at / 1000, clock + 1))
        state = self.block_state = self.block_state or BlockState(unknown_at=now)
        stretches = list(filter(self._is_news, report.stretches))
        # To take a relay's silence for no blocks would make its first word of them a spike.
        detailed = [each for each in stretches if each.blocks is not None]
        if len(detailed) < len(stretches):
            state.unknown_at = now
        # A tenant's blocks may be as usual as ever, though we have only begun to count them.
        is_catching_up = now - state.unknown_at < _CATCHING_UP_WINDOWS * settings.window_seconds
        established = self.injections.tenants if is_catching_up else None
        injections = self.injections.take(now, stretches)
        blocks = self.blocks.take(now, [each.only_blocks() for each in detailed], established)
        self.now = max(self.injections.now, self.blocks.now)
        may_open = clock - self.now <= settings.max_delay_seconds
        alerts = (
            self._open_spike(injections, blocks, state) if may_open else None,
            self._follow_blocks(blocks, state, may_open),
            self._resolve_spike(is_hot=bool(injections or blocks)),
            # A spike stands for its blocks, which must neither open nor resolve another alert.
            self.flags.take(
                self.pipeline,
                self.now,
                detailed,
                settings,
                may_open=may_open,
                with_blocks=not self.spike,
            ),
        )
        return [each for each in alerts if each]

    def _open_spike(
        self, injections: Rises | None, blocks: Rises | None, state: BlockState
    ) -> SpikeAlert | None:
        if self.spike or not (rises := injections or blocks):
            return None
        measure = self.injections if injections else self.blocks
        self.spike = self._alert(measure, rises)
        # One attack is one alert: a spike that is mostly blocks stands for their rise too.
        blocked, found = (
            sum(hits.records for hits in each.behind(rises)) for each in (self.blocks, measure)
        )
        if 2 * blocked >= found:
            state.hot_at = self.now
        return self.spike

    def _follow_blocks(
        self, blocks: Rises | None, state: BlockState, may_open: bool
    ) -> SpikeAlert | None:
        has_lapsed = self.now - state.hot_at >= self._settings.window_seconds
        if blocks and (state.escalation or not has_lapsed):
            state.hot_at = self.now
        elif blocks and self.spike and may_open:
            state.hot_at = self.now
            state.escalation = self._alert(self.blocks, blocks, escalates=self.spike.id)
            return state.escalation
        elif state.escalation and has_lapsed:
            alert, state.escalation = state.escalation, None
            return alert.resolved(self.now)
        return None

    def _resolve_spike(self, is_hot: bool) -> SpikeAlert | None:
        if is_hot:
            self.hot_at = self.now
        elif self.spike and self.now - self.hot_at >= self._settings.window_seconds:
            alert, self.spike = self.spike, None
            return alert.resolved(self.now)
        return None

    def _is_news(self, stretch: OffsetRangeCounts) -> bool:
        if stretch.partition is None:
            return True
        known = self.reached.get(stretch.partition)
        # After this long a replay is known by its timestamps, and the topic may be a new one.
        if known and self.now - known.at > self._settings.max_delay_seconds:
            known = None
        if not known or stretch.last > known.offset:
            self.reached[stretch.partition] = Reached(stretch.last, self.now)
        return not known or stretch.first > known.offset

    def _alert(self, measure: Measure, rises: Rises, escalates: str | None = None) -> SpikeAlert:
        rise, behind = rises.main, measure.behind(rises)
        tenants: Counter[str] = Counter()
        for hits in behind:
            if hits.tenant:
                tenants[hits.tenant] += hits.records
        started_at = round(rise.since * 1000)
        return SpikeAlert(
            id=alert_id(self.pipeline, started_at, *filter(None, [escalates])),
            pipeline=self.pipeline,
            at=round(self.now * 1000),
            started_at=started_at,
            scope="pipeline" if rises.whole else "tenants",
            counted="blocks" if measure is self.blocks else "injections",
            escalates=escalates,
            records=round(rise.records),
            injections=round(rise.hits),
            baseline=rise.usual,
            tenants=dict(tenants.most_common(NAMED)),
            reasons=top_reasons(behind),
            tenant_count=len(tenants),
            examples=tuple(each.id for each in behind[-NAMED:]),
        )
