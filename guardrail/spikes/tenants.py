"""The series of a pipeline's tenants, packed small, bounded, and saved a shard at a time."""

import base64
from collections.abc import Iterator

from guardrail.spikes.series import Series


class Tenants:
    """A shard is named by the first two digits of its tenants' pseudonyms."""

    def __init__(self) -> None:
        # Within a shard, the tenant that has been quiet for longest comes first.
        self._shards: dict[str, dict[str, bytes]] = {}
        self._unsaved: dict[str, None] = {}
        self.count = 0

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    def get(self, tenant: str) -> Series:
        packed = self._shards.get(tenant[:2], {}).get(tenant)
        return Series.unpack(packed) if packed else Series()

    def put(self, tenant: str, series: Series, most: int) -> None:
        name = tenant[:2]
        shard = self._shards.setdefault(name, {})
        self.count += shard.pop(tenant, None) is None
        shard[tenant] = series.pack()
        self._unsaved[name] = None
        while self.count > most:
            if len(self._shards[name]) < 2:
                others = (each for each in self._shards.items() if tenant not in each[1])
                name, _ = max(others, key=lambda each: len(each[1]))
            del self._shards[name][next(iter(self._shards[name]))]
            self._unsaved[name] = None
            self.count -= 1

    def changes(self, most_tenants: int) -> Iterator[tuple[str, dict[str, str]]]:
        """Changed shards, those that have waited longest first, until `most_tenants` are out."""
        while self._unsaved and most_tenants > 0:
            del self._unsaved[name := next(iter(self._unsaved))]
            shard = self._shards[name]
            most_tenants -= len(shard)
            yield name, {key: base64.b64encode(each).decode() for key, each in shard.items()}

    def restore(self, name: str, saved: dict[str, str]) -> None:
        self._shards[name] = {key: base64.b64decode(each) for key, each in saved.items()}
        self.count += len(saved)
