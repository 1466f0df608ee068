"""Payloads and a policy in, decisions out. Nothing here does I/O."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import get_args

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
from guardrail.results import Channel, Decision, ReviewCopy

# Loads the tables for other alphabets and for the lengths of phone numbers.
_WARM_UP = "Café, +1 202 555 0143"


class Guard:
    """Scores payloads for prompt injection and masks their PII. Threads may share one."""

    def __init__(self, policy: Policy | str = "llm", *, secret: str | None = None) -> None:
        """`secret` keys the pseudonyms; a policy that uses them raises ValueError without one."""
        self._policy = Policy.named(policy) if isinstance(policy, str) else policy
        check_secret(self._policy, secret)
        self._secret = secret
        self._scanner = Scanner(self._policy)
        scores = self._policy.injection.enabled
        self._scoring = Scoring(self._policy, self._scanner) if scores else None
        self._judge = PolicyEvaluator(self._policy, secret, self._scanner)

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
        except Exception as error:
            # Find the payload that a detector fails on, and let the others through.
            if len(payloads) <= 1:
                return [self._judge.unreadable(error) for _ in payloads]
        half = len(payloads) // 2
        return [
            *self._decide(payloads[:half], channel, as_text),
            *self._decide(payloads[half:], channel, as_text),
        ]

    def _decide_together(
        self, payloads: list[Payload], channel: Channel, as_text: bool
    ) -> list[Decision]:
        scans = self._scanner.scan(())
        unsettled = range(len(payloads)) if as_text else self._skim(payloads, channel, scans)
        documents: dict[int, Document | Decision] = {}
        texts: list[str] = []
        for index in unsettled:
            try:
                document = documents[index] = read(payloads[index], self._policy, channel, as_text)
            except UnreadableError as error:
                documents[index] = self._judge.unreadable(error)
                continue
            for part in document.parts:
                texts += part.texts
        self._scanner.scan(texts, scans)
        self._score(documents.values(), scans)
        self._scanner.remember(scans)

        decisions = self._judge.all_clean(payloads)
        for index, parsed in documents.items():
            if isinstance(parsed, Decision):
                decisions[index] = parsed
            else:
                decisions[index] = self._judge.decide(payloads[index], parsed, scans)
        return decisions

    def _skim(self, payloads: list[Payload], channel: Channel, scans: Scans) -> Iterable[int]:
        """Scan the payloads that allow a shortcut, and say which ones must still be parsed."""
        limits, scoring = self._policy.limits, self._scoring
        shared: Sequence[str] = ()
        questions: list[str] = []
        if len(payloads) < 2 or self._judge.path_rules:
            return range(len(payloads))
        if not scoring:
            skimmed = list(map(Skimmer(limits.text_bytes, limits.depth).texts, payloads))
        elif channel == "user" and limits.depth > 2 and not self._judge.channels["assistant"]:
            skimmed = [skim_chat(payload, limits.text_bytes, questions) for payload in payloads]
            shared = CHAT_WORDS
        else:
            return range(len(payloads))
        texts = dict.fromkeys(chain(shared, *filter(None, skimmed)))
        # Parsing may show that these are not to be scanned as they stand.
        suspects = set(needs_parsing(texts))
        self._scanner.scan(filterfalse(suspects.__contains__, texts), scans)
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
                    self._judge.sort_by_channel(document, texts)
            for channel, scored in texts.items():
                if channel and scored:
                    self._scoring.score(scored, channel, scans)


class ReleaseGuard(Guard):
    """Inspects a record that a reviewer has excused. It blocks nothing, but masks as a `Guard`
    does, and removes the attacks in the history that a `Guard` would remove."""

    def __init__(self, policy: Policy, *, secret: str | None = None) -> None:
        if policy.media == "block":
            policy = policy.extend({"media": "mark"})
        super().__init__(policy, secret=secret)
        self._judge = PolicyEvaluator(policy, secret, self._scanner, may_block=False)


def review_copy(guard: Guard, payload: Payload) -> ReviewCopy:
    """For a payload that passed, whose decision holds none. Raises `UnreadableError`."""
    document = read(payload, guard.policy, "user", guard.policy.format == "text")
    scans = guard._scanner.scan(text for part in document.parts for text in part.texts)
    guard._score([document], scans)
    return guard._judge.review_copy(document, scans)


def warm_up(guard: Guard) -> None:
    """For a server: a rule is compiled on its first hit, and all requests would wait for that."""
    guard._scanner.compile()
    # The user's own scorer is asked about nothing but traffic.
    if not guard.policy.injection.scorer:
        guard.check(_WARM_UP)


def _readable(decision: Decision) -> Decision:
    if decision.action == "unreadable":
        raise UnreadableError(str(decision.cause), decision.failure)
    return decision
