"""The console and the command line read every feature's alerts through this module."""

from collections import deque
from typing import Annotated

from pydantic import Field, TypeAdapter

from guardrail.leakage.formats import LeakAlert
from guardrail.spikes.alerts import TrafficAlert

Alert = TrafficAlert | LeakAlert
parse_alert = TypeAdapter[Alert](Annotated[Alert, Field(discriminator="kind")]).validate_json

_RECENT_ALERTS = 1000


class AlertLog:
    """It keeps the latest alerts, the oldest first, and every alert that is still open."""

    def __init__(self) -> None:
        self.recent: deque[Alert] = deque(maxlen=_RECENT_ALERTS)
        self._lasting: dict[tuple[str, str], TrafficAlert] = {}

    def take(self, value: bytes) -> None:
        self.recent.append(alert := parse_alert(value))
        if isinstance(alert, TrafficAlert):
            self._lasting[alert.pipeline, alert.name] = alert

    @property
    def open(self) -> list[TrafficAlert]:
        """Return the open ones, the latest to open first."""
        firing = (each for each in self._lasting.values() if each.status == "firing")
        return sorted(firing, key=lambda each: -each.started_at)
