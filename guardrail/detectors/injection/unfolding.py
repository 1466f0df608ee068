"""List the readings of a text, layer by layer, to a bounded depth."""

from collections.abc import Iterator

from guardrail.detectors.injection import disguises
from guardrail.detectors.injection.encoded import CIPHERS, DECODERS, invisible_texts
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.text.folding import Folded, fold
from guardrail.detectors.text.matcher import Matcher
from guardrail.detectors.text.patterns import Candidates, Trigger

# Still there after folding, so the text was escaped more than once.
_ESCAPED_AGAIN = Trigger(trigger=r"%[2-7][0-9a-f]|&#x?[0-9]|&amp;#|\\u00[2-7]|\\x[2-7]")
TRIGGERS = (*DECODERS, *CIPHERS, *disguises.TRIGGERS, _ESCAPED_AGAIN)

DEEPEST_ENCODING = 4
_DEEPEST_ESCAPE = 4
# Look-alikes may be spaced out, or mixed with leet.
_DEEPEST_DISGUISE = 2

_Found = Iterator[tuple[Reading, Candidates | None]]


class Unfolder:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def readings(self, source: Reading, folded: Folded, hits: Candidates, depth: int = 0) -> _Found:
        """The folded text, then every other reading, each with its candidates.

        A reading that lies too deep to be examined has None for them.
        """
        reading = source.then(Reading.of(folded))
        yield reading, hits
        if _ESCAPED_AGAIN in hits and (plainer := _unescaped(reading)) is not reading:
            reading, hits = plainer, self._hits(plainer.text)
            yield reading, hits
        yield from self._undisguised(reading, hits)
        for pattern, decipher in CIPHERS.items():
            if pattern in hits:
                deciphered = reading.then(decipher(reading.text))
                yield deciphered, self._hits(deciphered.text)

        inner = [
            reading.then(each)
            for pattern, decode in DECODERS.items()
            if pattern in hits
            for each in decode(reading.text, hits[pattern])
        ]
        if folded.may_hide_text:
            inner += map(source.then, invisible_texts(source.text))
        if depth == DEEPEST_ENCODING:
            yield from ((each, None) for each in inner)
        elif inner:
            folds = [fold(each.text) for each in inner]
            found = self._matcher.candidates([each.text for each in folds])
            for index, each in enumerate(inner):
                yield from self.readings(each, folds[index], found.get(index, {}), depth + 1)

    def _undisguised(self, reading: Reading, hits: Candidates) -> _Found:
        for _ in range(_DEEPEST_DISGUISE):
            if not (plain := disguises.undisguised(reading.text, hits)):
                return
            reading = reading.then(Reading.of(plain))
            hits = self._hits(reading.text)
            yield reading, hits

    def _hits(self, text: str) -> Candidates:
        return self._matcher.candidates([text]).get(0, {})


def _unescaped(reading: Reading) -> Reading:
    for _ in range(_DEEPEST_ESCAPE - 1):
        if (folded := fold(reading.text)).text == reading.text:
            break
        reading = reading.then(Reading.of(folded))
    return reading
