"""Draw records at random, at a cost that depends on how many are drawn, not on how many pass."""

import math
import random
import time
from collections.abc import Callable


class Sampler:
    """With no `rate`, it draws about `wanted` records in `seconds`, at a rate up to `ceiling`."""

    def __init__(
        self,
        rate: float | None,
        wanted: float,
        seconds: float,
        ceiling: float = 1,
        *,
        uniform: Callable[[], float] = random.random,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._rate = rate
        self._wanted = wanted
        self._seconds = seconds
        self._ceiling = ceiling
        self._uniform = uniform
        self._clock = clock
        self._recent = 0.0
        self._at = clock()

    def draw(self, count: int) -> tuple[list[int], float]:
        """Which of the next `count` records are drawn, and the chance that each had."""
        rate = self._chance(count) if count else 0
        if rate <= 0 or rate >= 1:
            return list(range(count if rate else 0)), rate
        drawn, index = [], -1
        # The gaps between draws are geometric, so there is no need to toss for every record.
        while (index := index + 1 + int(math.log1p(-self._uniform()) / math.log1p(-rate))) < count:
            drawn.append(index)
        return drawn, rate

    def _chance(self, count: int) -> float:
        if self._rate is not None:
            return self._rate
        now = self._clock()
        self._recent = self._recent * math.exp((self._at - now) / self._seconds) + count
        self._at = now
        return min(self._ceiling, self._wanted / self._recent)


class Budget:
    """So many bytes a minute. One item may overdraw it, so that none is too large ever to pass."""

    def __init__(self, bytes_a_minute: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._most = self._left = bytes_a_minute
        self._clock = clock
        self._at = clock()

    def spend(self, size: int) -> bool:
        now = self._clock()
        self._left = min(self._most, self._left + (now - self._at) / 60 * self._most)
        self._at = now
        if is_granted := self._left > 0:
            self._left -= size
        return is_granted
