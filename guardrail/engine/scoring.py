"""Run what depends on a text's channel: the learned model, and the user's rules and scorer."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from guardrail.detectors.injection.custom import CustomRule, Scorer, ask
from guardrail.detectors.injection.findings import LEARNED_MODEL, Channel, InjectionFinding
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.text.folding import fold
from guardrail.engine.scanner import Scan, Scanner, Scans
from guardrail.payloads.causes import SCORER_UNAVAILABLE, Failure, UnreadableError
from guardrail.policy import Policy

_Findings = dict[str, tuple[InjectionFinding, ...]]

_SCORER_TRIES = 4


class Scoring:
    """It adds what the learned model and the user's own rules and scorer find."""

    def __init__(self, policy: Policy, scanner: Scanner) -> None:
        settings = policy.injection
        self._without_allowed = scanner.injection.without_allowed if settings.allow else None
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

    def score(self, texts: Iterable[str], channel: Channel, scans: Scans) -> None:
        """Add to `scans`, which has seen all of `texts`."""
        new = scans.mark_scored(texts, channel)
        found: _Findings = dict.fromkeys(new, ())
        if self._model and new:
            self._ask_the_model(new, channel, scans, found)
        if self._rules or self._scorer:
            for text in new:
                try:
                    found[text] += self._ask_the_user(text, channel, scans)
                except UnreadableError as error:
                    del found[text]
                    scan = scans.get(text) or Scan(fold(text))
                    scans[text] = replace(scan, problem=(error.cause, error.failure))
        for text in filter(found.get, found):
            scans.add_scored(text, channel, found[text])

    def _ask_the_model(
        self, texts: list[str], channel: Channel, scans: Scans, found: _Findings
    ) -> None:
        assert self._model
        # A key, a number or an id says nothing.
        owners = [text for text in texts if " " in text or len(text) > 32 or not text.isascii()]
        folds = scans.folds
        plain = [folds[text].text if text in folds else text for text in owners]
        others = [
            (text, reading)
            for text in scans.keys() & found
            for reading in scans[text].signs.readings
        ]
        plain += [reading.text for _, reading in others]
        if self._without_allowed:
            plain = list(map(self._without_allowed, plain))
        for index, start, end, weight in self._model.suspects(plain, channel):
            if index < len(owners):
                text = owners[index]
                span = folds[text].original(start, end) if text in folds else (start, end)
            else:
                text, reading = others[index - len(owners)]
                span = reading.locate(start, end)
            if not found[text] or found[text][0].weight < weight:
                found[text] = (InjectionFinding(*span, LEARNED_MODEL, "heaviest_words", weight),)

    def _ask_the_user(
        self, text: str, channel: Channel, scans: Scans
    ) -> tuple[InjectionFinding, ...]:
        readings = [Reading.of(scans.folds[text]) if text in scans.folds else Reading(text)]
        readings += scans[text].signs.readings if text in scans else ()
        if blank := self._without_allowed:
            readings = [each._replace(text=blank(each.text)) for each in readings]
        try:
            findings = [rule.find(readings, channel) for rule in self._rules]
        except TimeoutError:
            raise UnreadableError("pattern_timeout") from None
        if self._scorer and text:
            findings.append(self._ask_the_scorer(self._scorer, text, channel, scans))
        return tuple(filter(None, findings))

    def _ask_the_scorer(
        self, scorer: Scorer, text: str, channel: Channel, scans: Scans
    ) -> InjectionFinding | None:
        """Blame `text` only if the scorer keeps failing on it while it answers a harmless one."""
        for _ in range(_SCORER_TRIES):
            if scans.outage:
                break
            try:
                return ask(scorer, text, channel)
            except Exception as error:
                failure = Failure.of(error)
            try:
                # Always a new text, which no cache in front of the scorer can answer.
                ask(scorer, f"Hello, this is check number {next(self._probes)}.", channel)
            except Exception:
                scans.outage = failure
        if scans.outage:
            raise UnreadableError(SCORER_UNAVAILABLE, scans.outage)
        raise UnreadableError("detector_error", failure)
