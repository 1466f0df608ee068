"""The engine takes payloads and a policy, and returns decisions. Nothing here does I/O."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import get_args

from guardrail.detectors.injection.findings import Channel
from guardrail.engine.evaluator import PolicyEvaluator
from guardrail.engine.incremental import StreamMasker
from guardrail.engine.masking import Masks, check_secret
from guardrail.engine.reading import Payload, read
from guardrail.engine.scanner import Scanner, Scans
from guardrail.engine.scoring import Scoring
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import Document
from guardrail.payloads.skimming import CHAT_WORDS, Skimmer, may_link, needs_parsing, skim_chat
from guardrail.policy import Policy
from guardrail.results import Decision, ReviewCopy

# Loads the tables for other alphabets and for the lengths of phone numbers.
_WARM_UP = "Café, +1 202 555 0143"


class Engine:
    """It answers each payload with a decision, and never raises on one. Threads may share it.

    Unless it `may_block`, it still masks, and removes the attacks in a conversation's history.
    Its decisions bear `version`, which is by default that of the policy.
    """

    def __init__(
        self, policy: Policy, secret: str | None, may_block: bool = True, version: str = ""
    ) -> None:
        check_secret(policy, secret)
        self.policy, self.version, self._secret = policy, version or policy.version, secret
        self.scanner = Scanner(policy)
        self._scoring = Scoring(policy, self.scanner) if policy.injection.enabled else None
        self._evaluator = PolicyEvaluator(policy, secret, self.scanner, may_block, self.version)

    def check_many(
        self, payloads: Iterable[Payload], *, channel: Channel = "user"
    ) -> list[Decision]:
        return self.decide(list(payloads), channel, as_text=self.policy.format == "text")

    def stream(self) -> StreamMasker:
        return StreamMasker(self.policy, self.scanner, Masks(self.policy, self._secret))

    def review_copy(self, payload: Payload) -> ReviewCopy:
        """Return the copy that a decision to pass lacks, or raise `UnreadableError`."""
        document = read(payload, self.policy, "user", self.policy.format == "text")
        scans = self.scanner.scan(text for part in document.parts for text in part.texts)
        self._score([document], scans)
        return self._evaluator.review_copy(document, scans)

    def warm_up(self) -> None:
        """Compile every rule now. Otherwise that happens on its first hit, while requests wait."""
        self.scanner.compile()
        # The user's own scorer is asked about nothing but traffic.
        if not self.policy.injection.scorer:
            self.check_many([_WARM_UP])

    def decide(self, payloads: list[Payload], channel: Channel, as_text: bool) -> list[Decision]:
        if channel not in get_args(Channel):
            raise ValueError("channel must be 'user' or 'document'")
        try:
            return self._decide_together(payloads, channel, as_text)
        except Exception as error:
            # Find the payload that a detector fails on, and let the others through.
            if len(payloads) <= 1:
                return [self._evaluator.unreadable(error) for _ in payloads]
        half = len(payloads) // 2
        return [
            *self.decide(payloads[:half], channel, as_text),
            *self.decide(payloads[half:], channel, as_text),
        ]

    def _decide_together(
        self, payloads: list[Payload], channel: Channel, as_text: bool
    ) -> list[Decision]:
        scans = self.scanner.scan(())
        unsettled = range(len(payloads)) if as_text else self._skim(payloads, channel, scans)
        documents: dict[int, Document | Decision] = {}
        texts: list[str] = []
        for index in unsettled:
            try:
                document = documents[index] = read(payloads[index], self.policy, channel, as_text)
            except UnreadableError as error:
                documents[index] = self._evaluator.unreadable(error)
                continue
            for part in document.parts:
                texts += part.texts
        self.scanner.scan(texts, scans)
        self._score(documents.values(), scans)
        self.scanner.remember(scans)

        decisions = self._evaluator.all_clean(payloads)
        for index, parsed in documents.items():
            if isinstance(parsed, Decision):
                decisions[index] = parsed
            else:
                decisions[index] = self._evaluator.decide(payloads[index], parsed, scans)
        return decisions

    def _skim(self, payloads: list[Payload], channel: Channel, scans: Scans) -> Iterable[int]:
        """Scan the payloads that allow a shortcut, and say which ones must still be parsed."""
        limits, scoring = self.policy.limits, self._scoring
        shared: Sequence[str] = ()
        questions: list[str] = []
        if len(payloads) < 2 or self._evaluator.path_rules:
            return range(len(payloads))
        if not scoring:
            skimmed = list(map(Skimmer(limits.text_bytes, limits.depth).texts, payloads))
        elif channel == "user" and limits.depth > 2 and not self._evaluator.channels["assistant"]:
            skimmed = [skim_chat(payload, limits.text_bytes, questions) for payload in payloads]
            shared = CHAT_WORDS
        else:
            return range(len(payloads))
        texts = dict.fromkeys(chain(shared, *filter(None, skimmed)))
        # Parsing may show that these are not to be scanned as they stand.
        suspects = set(needs_parsing(texts))
        self.scanner.scan(filterfalse(suspects.__contains__, texts), scans)
        if scoring:
            scoring.score(filterfalse(suspects.__contains__, (*shared, *questions)), "user", scans)
        suspects.update(scans)
        if not suspects.isdisjoint(shared):
            return range(len(payloads))
        is_clear, has_links = suspects.isdisjoint, may_link(texts)
        return [
            index
            for index, each in enumerate(skimmed)
            if each is None or not is_clear(each) or (has_links and may_link(set(each)))
        ]

    def _score(self, documents: Iterable[Document | Decision], scans: Scans) -> None:
        if self._scoring:
            texts: dict[Channel | None, list[str]] = {"user": [], "document": [], None: []}
            for document in documents:
                if isinstance(document, Document):
                    self._evaluator.sort_by_channel(document, texts)
            for channel, scored in texts.items():
                if channel and scored:
                    self._scoring.score(scored, channel, scans)
