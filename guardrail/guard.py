"""Payloads and a policy in, decisions out. Nothing here does I/O."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import get_args

from guardrail.engine.incremental import StreamMasker
from guardrail.engine.judge import Judge
from guardrail.engine.masking import Masks, check_secret
from guardrail.engine.reading import Payload, read
from guardrail.engine.recent import Recent
from guardrail.engine.scanner import Scanner, Scans
from guardrail.engine.scoring import Scoring
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import Document
from guardrail.payloads.skimming import Skimmer, needs_parsing, skim_chat
from guardrail.policy import Policy
from guardrail.results import Channel, Decision


class Guard:
    """Scores payloads for prompt injection and masks their PII. Threads may share one."""

    def __init__(self, policy: Policy | str = "llm", *, secret: str | None = None) -> None:
        """`secret` keys the pseudonyms; a policy that uses them raises ValueError without one."""
        self._policy = Policy.named(policy) if isinstance(policy, str) else policy
        check_secret(self._policy, secret)
        self._secret = secret
        settings, cache_bytes = self._policy.injection, self._policy.limits.cache_bytes
        # Log lines seldom repeat, and cost little unless a model reads them.
        is_costly = settings.enabled or self._policy.pii.ner
        recent = Recent(cache_bytes) if cache_bytes and is_costly else None
        self._scanner = Scanner(self._policy, recent)
        self._scoring = Scoring(settings, self._scanner, recent) if settings.enabled else None
        self._judge = Judge(self._policy, secret)

    @property
    def policy(self) -> Policy:
        return self._policy

    def check_many(
        self, payloads: Iterable[Payload], *, channel: Channel = "user"
    ) -> list[Decision]:
        """One decision for each payload, in order. A bad payload is `unreadable`, never an error.

        A payload is text, bytes, or parsed JSON. Pass `channel="document"` for tool results and
        retrieved content: nothing in them can then pose as a system prompt.
        """
        if isinstance(payloads, str | bytes | dict):
            raise TypeError("check_many takes a list of payloads; use check for a single one")
        return self._decide(list(payloads), channel, as_text=self._policy.format == "text")

    def check(self, payload: Payload, *, channel: Channel = "user") -> Decision:
        return self.check_many([payload], channel=channel)[0]

    def score(self, text: str, *, channel: Channel = "user") -> float | None:
        """The injection score of `text`, read as plain text; None if the policy does not score.

        Raises `UnreadableError` if the text could not be inspected.
        """
        return _readable(self._decide([text], channel, as_text=True)[0]).score

    def mask(self, text: str) -> str:
        """`text` with its PII masked; JSON stays valid. `check` also says where the PII was.

        Raises `UnreadableError` if the text could not be inspected.
        """
        output: str = _readable(self.check(text)).output
        return output

    def stream(self) -> StreamMasker:
        """A masker for one plain text that arrives in pieces, such as a model's streamed reply."""
        return StreamMasker(self._policy, self._scanner, Masks(self._policy, self._secret))

    def _decide(self, payloads: list[Payload], channel: Channel, as_text: bool) -> list[Decision]:
        if channel not in get_args(Channel):
            raise ValueError("channel must be 'user' or 'document'")
        try:
            return self._decide_together(payloads, channel, as_text)
        except Exception:
            # Find the payload that a detector fails on, and let the others through.
            if len(payloads) <= 1:
                return [self._unreadable("detector_error") for _ in payloads]
        half = len(payloads) // 2
        return [
            *self._decide(payloads[:half], channel, as_text),
            *self._decide(payloads[half:], channel, as_text),
        ]

    def _decide_together(
        self, payloads: list[Payload], channel: Channel, as_text: bool
    ) -> list[Decision]:
        questions: list[str] = []
        skimmed = [None] * len(payloads) if as_text else self._skim(payloads, channel, questions)
        skimmed_texts = dict.fromkeys(chain.from_iterable(filter(None, skimmed)))
        scans = self._scanner.scan(skimmed_texts)
        if self._scoring and questions:
            self._scoring.score(questions, "user", scans)
        suspects = {*scans, *needs_parsing(skimmed_texts)}

        documents: dict[int, Document | str] = {}
        new_texts: list[str] = []
        for index, texts in enumerate(skimmed):
            if texts is None or not suspects.isdisjoint(texts):
                try:
                    document = read(payloads[index], self._policy, channel, as_text)
                except UnreadableError as error:
                    documents[index] = error.cause
                    continue
                documents[index] = document
                for part in document.parts:
                    new_texts += filterfalse(skimmed_texts.__contains__, part.texts)
        self._scanner.scan(new_texts, scans)
        self._score(documents.values(), scans)

        decisions = []
        for index, payload in enumerate(payloads):
            if (parsed := documents.get(index)) is None:
                decisions.append(self._judge.clean(payload))
            elif isinstance(parsed, str):
                decisions.append(self._unreadable(parsed))
            else:
                decisions.append(self._judge.decide(payload, parsed, scans))
        return decisions

    def _skim(
        self, payloads: list[Payload], channel: Channel, questions: list[str]
    ) -> Sequence[list[str] | None]:
        """The texts of each payload that allows a shortcut. Those to score go to `questions`."""
        limits = self._policy.limits
        if len(payloads) > 1 and not self._judge.path_rules:
            if not self._scoring:
                return list(map(Skimmer(limits.text_bytes, limits.depth).texts, payloads))
            if channel == "user" and limits.depth > 2 and not self._judge.channels["assistant"]:
                return [skim_chat(payload, limits.text_bytes, questions) for payload in payloads]
        return [None] * len(payloads)

    def _score(self, documents: Iterable[Document | str], scans: Scans) -> None:
        if self._scoring:
            texts: dict[Channel | None, list[str]] = {"user": [], "document": [], None: []}
            for document in documents:
                if not isinstance(document, str):
                    self._judge.sort_by_channel(document, texts)
            for channel, scored in texts.items():
                if channel and scored:
                    self._scoring.score(scored, channel, scans)

    def _unreadable(self, cause: str) -> Decision:
        return Decision.unreadable(self._judge.version, cause)


def _readable(decision: Decision) -> Decision:
    if decision.action == "unreadable":
        raise UnreadableError(str(decision.cause))
    return decision
