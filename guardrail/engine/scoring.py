"""Run what reads a whole text on its channel: the learned model, the user's rules and scorer."""

from dataclasses import dataclass
from itertools import count

from guardrail.detectors.injection.custom import CustomRule, Scorer, ask
from guardrail.detectors.injection.detector import InjectionDetector
from guardrail.detectors.injection.findings import LEARNED_MODEL, Channel, InjectionFinding
from guardrail.detectors.injection.readings import Reading
from guardrail.engine.batch import CHANNELS, TextBatch
from guardrail.kernel.arrays import Ints, Texts
from guardrail.payloads.causes import SCORER_UNAVAILABLE, Failure, UnreadableError
from guardrail.policy import InjectionSettings

_SCORER_TRIES = 4


@dataclass(slots=True)
class Outage:
    """Its `failure` is set once the user's scorer has proved to be down: this call asks no more."""

    failure: Failure | None = None


class Scoring:
    """It adds what the learned model and the user's own rules and scorer find."""

    def __init__(self, settings: InjectionSettings, detector: InjectionDetector) -> None:
        self._has_allowed, self._without_allowed = bool(settings.allow), detector.without_allowed
        self._scorer = settings.scorer
        self._probes = count(1)
        self._rules = [
            CustomRule(name, rule.phrases, rule.patterns, rule.weight, rule.channel)
            for name, rule in settings.rules.items()
        ]
        self._model = None
        if settings.model != "none":
            from guardrail.detectors.injection.learned.storage import load_model

            self._model = load_model(settings.model)

    def score(self, batch: TextBatch, outage: Outage) -> None:
        for number, channel in enumerate(CHANNELS):
            if channel and self._model:
                self._ask_the_model(batch, number, channel)
            if channel and (self._rules or self._scorer):
                for index in batch.on_channel(number, False).tolist():
                    try:
                        if found := self._ask_the_user(batch, index, channel, outage):
                            batch.scan_of(index).signs += found
                    except UnreadableError as error:
                        batch.scan_of(index).problem = error.cause, error.failure

    def _ask_the_model(self, batch: TextBatch, number: int, channel: Channel) -> None:
        """Add to each text the heaviest finding in any of its readings."""
        assert self._model
        indexes, readings = batch.on_channel(number, True), []
        found: list[tuple[int, tuple[int, int], float]] = []
        if self._has_allowed:
            readings = [(index, Reading.of(batch.folded(index))) for index in indexes.tolist()]
        elif indexes.size:
            for index, start, end, weight in self._model.suspects(batch.texts, indexes, channel):
                found.append((index, batch.folded(index).original(start, end), weight))
        for index, others in batch.readings.items():
            if batch.channels.at(index) == number:
                readings += [(index, reading) for reading in others]
        if readings:
            texts = Texts.of(self._without_allowed(reading.text) for _, reading in readings)
            every = Ints.of(range(len(readings)))
            for at, start, end, weight in self._model.suspects(texts, every, channel):
                found.append((readings[at][0], readings[at][1].locate(start, end), weight))
        heaviest: dict[int, InjectionFinding] = {}
        for index, span, weight in found:
            if index not in heaviest or heaviest[index].weight < weight:
                heaviest[index] = InjectionFinding(*span, LEARNED_MODEL, "heaviest_words", weight)
        for index, finding in heaviest.items():
            batch.scan_of(index).signs += (finding,)

    def _ask_the_user(
        self, batch: TextBatch, index: int, channel: Channel, outage: Outage
    ) -> tuple[InjectionFinding, ...]:
        readings = [Reading.of(batch.folded(index)), *batch.readings.get(index, ())]
        if self._has_allowed:
            readings = [each._replace(text=self._without_allowed(each.text)) for each in readings]
        try:
            findings = [rule.find(readings, channel) for rule in self._rules]
        except TimeoutError:
            raise UnreadableError("pattern_timeout") from None
        if self._scorer and (text := batch.original(index)):
            findings.append(self._ask_the_scorer(self._scorer, text, channel, outage))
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
