"""Gather what the rules, the gate, and the user's own rules and scorer hold against each text."""

from collections.abc import Sequence
from itertools import count

from guardrail.detectors.injection.custom import CustomRule, Scorer, ask
from guardrail.detectors.injection.detector import InjectionDetector, Order
from guardrail.detectors.injection.findings import STRICT_CHANNELS, Channel, InjectionFinding
from guardrail.detectors.injection.learned.storage import load_model
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.injection.suspects import Suspicions, suspicions_in
from guardrail.engine.batch import CHANNELS, TextBatch
from guardrail.kernel.arrays import Ints, Texts
from guardrail.payloads.causes import SCORER_UNAVAILABLE, Failure, Outage, UnreadableError
from guardrail.policy import InjectionSettings

_SCORER_TRIES = 4
_FEW_READINGS = 2


class Scoring:
    """It gives each suspect text its signs, and notes what the second stage should settle."""

    def __init__(self, settings: InjectionSettings, detector: InjectionDetector) -> None:
        self._has_allowed, self._without_allowed = bool(settings.allow), detector.without_allowed
        self._scorer = settings.scorer
        self._probes = count(1)
        self._rules = [
            CustomRule(name, rule.phrases, rule.patterns, rule.weight, rule.channel)
            for name, rule in settings.rules.items()
        ]
        self._asks_the_user = bool(self._rules or self._scorer)
        self._model = None if settings.model == "none" else load_model(settings.model)

    def score(self, batch: TextBatch, outage: Outage) -> None:
        # The texts whose folded self has a run that is worth looking at.
        picked: set[int] = set()
        own: dict[int, tuple[InjectionFinding, ...]] = {}
        for number in batch.channels_in_use():
            if not (channel := CHANNELS[number]):
                continue
            if self._model:
                picked.update(self._gate(batch, number, channel))
            for index in batch.on_channel(number, False).tolist() if self._asks_the_user else ():
                try:
                    if found := self._ask_the_user(batch, index, channel, outage):
                        own[index] = found
                except UnreadableError as error:
                    batch.scan_of(index).problem = error.cause, error.failure
        for index in picked.union(batch.signs, own):
            channel = CHANNELS[batch.channels.at(index)]
            assert channel
            orders = batch.signs[index].orders if index in batch.signs else ()
            readings = self._worth_reading(self._readings(batch, index), orders, channel)
            certain, suspects = suspicions_in(readings, orders, channel, self._model)
            if (certain := certain + own.get(index, ())) or suspects:
                batch.scan_of(index).suspect(Suspicions(certain, suspects))

    def _gate(self, batch: TextBatch, number: int, channel: Channel) -> list[int]:
        assert self._model
        indexes = batch.on_channel(number, True)
        if not self._has_allowed:
            return self._model.suspects(batch.texts, indexes, channel) if indexes.size else []
        listed = indexes.tolist()
        texts = Texts.of(self._without_allowed(batch.texts.text(index)) for index in listed)
        every = Ints.of(range(len(listed)))
        return [listed[at] for at in self._model.suspects(texts, every, channel)]

    def _readings(self, batch: TextBatch, index: int) -> Sequence[Reading]:
        """Return every reading of a text, without the phrases that the policy allows."""
        signs = batch.signs.get(index)
        readings = signs.readings if signs else [Reading.of(batch.folded(index))]
        if self._has_allowed:
            readings = [each._replace(text=self._without_allowed(each.text)) for each in readings]
        return readings

    def _worth_reading(
        self, readings: Sequence[Reading], orders: Sequence[Order], channel: Channel
    ) -> Sequence[Reading]:
        """Leave out, in one pass of the gate, the many readings in which there is nothing."""
        if len(readings) <= _FEW_READINGS or not self._model:
            return readings
        texts, every = Texts.of(each.text for each in readings), Ints.of(range(len(readings)))
        picked = self._model.suspects(texts, every, channel)
        kept = {readings[at].locate for at in picked} | {each.reading.locate for each in orders}
        return [each for each in readings if each.is_quoted or each.locate in kept]

    def _ask_the_user(
        self, batch: TextBatch, index: int, channel: Channel, outage: Outage
    ) -> tuple[InjectionFinding, ...]:
        readings = self._readings(batch, index)
        try:
            findings = [rule.find(readings, channel) for rule in self._rules]
        except TimeoutError:
            raise UnreadableError("pattern_timeout") from None
        if self._scorer and channel not in STRICT_CHANNELS and (text := batch.original(index)):
            kind: Channel = "user" if channel == "user" else "document"
            findings.append(self._ask_the_scorer(self._scorer, text, kind, outage))
        return tuple(filter(None, findings))

    def _ask_the_scorer(
        self, scorer: Scorer, text: str, channel: Channel, outage: Outage
    ) -> InjectionFinding | None:
        """Blame `text` only if the scorer keeps failing on it while it answers a harmless one."""
        for _ in range(_SCORER_TRIES):
            if outage.failure:
                break
            try:
                return ask(scorer, text, channel)
            except Exception as error:
                failure = Failure.of(error)
            try:
                # Always a new text, which no cache in front of the scorer can answer.
                ask(scorer, f"Hello, this is check number {next(self._probes)}.", channel)
            except Exception:
                outage.failure = failure
        if outage.failure:
            raise UnreadableError(SCORER_UNAVAILABLE, outage.failure)
        raise UnreadableError("detector_error", failure)
