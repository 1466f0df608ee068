"""Have the second stage settle the doubtful texts of each payload, within a bound on its work.

Which texts it gets to depends on the payload alone, never on the batch or on what is remembered.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from guardrail.engine.cache import Cache
from guardrail.engine.scans import Scan

if TYPE_CHECKING:
    from guardrail.detectors.injection.suspects import Suspect

# A payload has this many windows read, and one more for each stretch of this many bytes.
_FEWEST_WINDOWS, _MOST_WINDOWS, _BYTES_PER_WINDOW = 24, 384, 512


class Judge:
    """It asks the second stage, and remembers its answers. Threads may share it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def warm_up(self) -> None:
        _second_stage()

    def settle(self, scans: dict[int, Scan], doubtful: list[int], size: int) -> None:
        """Revise the `doubtful` scans of a payload of `size` bytes, and drop those left empty.

        The most suspect texts come first. Those that exceed the payload's share keep what the gate
        and the rules made of them.
        """
        share = min(_FEWEST_WINDOWS + size // _BYTES_PER_WINDOW, _MOST_WINDOWS)
        asked: set[object] = set()
        for number in sorted(doubtful, key=lambda it: (-scans[it].doubts[0].window.margin, it)):
            new = {each.question for each in scans[number].doubts} - asked
            if len(asked) + len(new) <= share:
                asked |= new
                if settled := scans[number].settled(self._logit):
                    scans[number] = settled
                else:
                    del scans[number]

    def _logit(self, suspect: Suspect) -> float:
        logit: float | None = self._cache.get(suspect.question)
        if logit is None:
            logit = _second_stage()(suspect)
            self._cache.keep(suspect.question, logit, 4 * len(suspect.window.text))
        return logit


def _second_stage() -> Callable[[Suspect], float]:
    # Loading takes a third of a second, which a program that meets no doubtful text is spared.
    from guardrail.detectors.injection.learned.second_stage import load_second_stage

    model = load_second_stage()
    return lambda suspect: model.logit(suspect.window, suspect.channel)
