"""Make the metrics of several worker processes look like those of one."""

from collections.abc import Collection, Iterable, Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector


class _Merged(Collector):
    def __init__(self, pages: Iterable[str], not_additive: Collection[str]) -> None:
        self._pages = pages
        self._not_additive = not_additive

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        values: dict[tuple[str, str, tuple[tuple[str, str], ...]], list[float]] = {}
        for page in self._pages:
            for family in text_string_to_metric_families(page):
                families.setdefault(
                    family.name, Metric(family.name, family.documentation, family.type)
                )
                for sample in family.samples:
                    series = family.name, sample.name, tuple(sample.labels.items())
                    values.setdefault(series, []).append(sample.value)
        for (family_name, name, labels), found in values.items():
            value = max(found) if name in self._not_additive else sum(found)
            families[family_name].add_sample(name, dict(labels), value)
        yield from families.values()


def merge(pages: Iterable[str], not_additive: Collection[str]) -> bytes:
    """The pages and the result are in Prometheus's text format."""
    return generate_latest(_Merged(pages, not_additive))
