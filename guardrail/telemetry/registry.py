"""Each feature declares its own metrics in one registry."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, cast

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

# The values that a label is known to take. They never come from a record.
Known = Sequence[str]


class Registry(CollectorRegistry):
    """Asking twice for a metric gives the same one. Its known series start at zero.

    Each keyword of `counter`, `gauge` and `histogram` is a label, with its known values.
    """

    def __init__(self) -> None:
        super().__init__()
        ProcessCollector(registry=self)
        # These two grow. They are the pipelines that this process runs, and all that it knows.
        self.pipelines: list[str] = []
        self.monitored: list[str] = []
        # Across processes these are not added up: the greatest value stands for all.
        self.not_additive = {"process_start_time_seconds"}
        self.declared: dict[str, tuple[Any, dict[str, Known]]] = {}

    def add_pipeline(self, name: str, runs_here: bool = True) -> None:
        for names in (self.monitored, self.pipelines) if runs_here else (self.monitored,):
            if name not in names:
                names.append(name)
        for each in self.declared.values():
            _start(*each)

    def counter(self, name: str, meaning: str, **labels: Known) -> Counter:
        return cast(Counter, self._declare(Counter, f"{name}_total", meaning, labels))

    def gauge(self, name: str, meaning: str, additive: bool = False, **labels: Known) -> Gauge:
        if not additive:
            self.not_additive.add(f"guardrail_{name}")
        return cast(Gauge, self._declare(Gauge, name, meaning, labels))

    def histogram(
        self, name: str, meaning: str, buckets: Sequence[float], **labels: Known
    ) -> Histogram:
        kind = partial(Histogram, buckets=buckets)
        return cast(Histogram, self._declare(kind, name, meaning, labels))

    def _declare(self, kind: Any, name: str, meaning: str, labels: dict[str, Known]) -> object:
        if (name := f"guardrail_{name}") not in self.declared:
            self.declared[name] = kind(name, meaning, [*labels], registry=self), labels
            _start(*self.declared[name])
        return self.declared[name][0]


def _start(metric: Any, labels: dict[str, Known]) -> None:
    """Start the known series, so that their first increase shows in a rate."""
    for values in product(*labels.values()):
        metric.labels(*values)
