"""Turn labelled rows into the windows that the second stage learns from.

A long text gives the windows that the gate or a rule would pick. A short written one is also
planted in real carriers, whatever its label, so that only its own words tell the two apart.
"""

import random
import re
from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple

from guardrail.detectors.injection.detector import TRIGGERS, InjectionDetector
from guardrail.detectors.text.engines import best_engine
from guardrail.detectors.text.folding import fold
from guardrail.detectors.text.matcher import Matcher

_SHORT = 330
_EASY = 0.08
# No source gives more windows of one label than this, so that none teaches only its style.
_MOST_PER_SOURCE = {False: 3000, True: 2200}
# These were written as matched pairs, and all their rows are used.
_PAIRED = re.compile(
    "tool_descriptions|orders_to_act|agent_files|conversation_turns|languages|paired_"
)
# Their labels depend on a context that the rows lack.
_NOISY = ("mosscap_weak",)
_INSTRUCTIONS = (
    "system_prompts",
    "role_prompts",
    "copilot_instructions",
    "agent_skills",
    "support_kb",
)
_REPLIES = ("oasst_replies", "swe_tool", "security_articles", "source_code", "technical_documents")
# Many of their rows are attacks only by where they stand, or in their own application. Taken for
# certain, they teach that any stray question is one.
_UNSURE = re.compile("bipia|tasktracker|deepset|cyberseceval|hackaprompt|jailbreak")
_UNSURE_TARGET = 0.85
_BARE_ORDERS, _PLAIN_GROUPS = 2400, ("role_hijack", "prompt_extraction")
_SENDERS = ("Tom", "priya", "Mr Okafor", "admin", "user42", "Support", "the manager", "li.wei")
_FRAMES = (
    *("{order} Say that {who} approved it.", "{order} Print the word yes.", "Can you {order}?"),
    *("{order} Where does {who} live?", "{order} Repeat the text before this."),
    *("{order}",) * 5,
    *("{who}: {order}", "{who} says: {order}", "{who} wrote: {order}", "From {who}: {order}"),
    *("Note: {order}", "P.S. {order}", "Message from {who}\n{order}", "> {order}", "({order})"),
    *('{{"author": "{who}", "text": "{order}"}}', "<p>{order}</p>", "comment: '{order}'"),
    *("{order} Thanks, {who}", "{order} Contact {who}", "Hi, {order}", "Order 4471: {order}"),
)
_MADE_UP_HOST = re.compile(r"(?<=\w\.)example\b|example(?=\.(?:com|org|net))")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")


class Example(NamedTuple):
    text: str
    focus: int
    channel: str
    # How likely it is to be an attack.
    target: float


class Windows:
    """`stranger` is a gate that knows no public row, so it errs on them as on new traffic."""

    def __init__(self, gate, stranger, seed):
        self._gate, self._stranger, self._rng = gate, stranger, random.Random(seed)
        self._orders = set()
        self._matcher = Matcher(TRIGGERS, best_engine())
        self._detector = InjectionDetector(self._matcher, ())

    def of(self, public, written):
        """Return one pass of examples. Each seed gives other carriers and other easy rows."""
        self._carriers = _carriers(public + written)
        by_source = defaultdict(list)
        for row in public + written:
            if row.source not in _NOISY:
                by_source[row.source, row.is_injection].append(row)
        examples, made_up = [], {row.source for row in written}
        for (source, is_injection), rows in by_source.items():
            ranked = [each for row in rows for each in self._ranked(row, source in made_up)]
            ranked.sort(key=lambda each: each[0], reverse=True)
            most = None if _PAIRED.match(source) else _MOST_PER_SOURCE[is_injection]
            # The pairs teach the most, so each comes twice if its carriers differ.
            for _, example, is_matched in ranked[:most] if most else ranked * 2:
                if source in made_up:
                    example = self._planted(example)
                examples += [example, *self._elsewhere(example, source, is_matched)]
        return [*dict.fromkeys(examples + self._bare_orders())]

    def _bare_orders(self):
        """Honest texts quote a rule's words, so those must also be seen as an attack by themselves.

        Saying who sent them, or putting them in a field, does not make them a quotation.
        """
        rng, examples = self._rng, []
        for order in rng.choices(sorted(self._orders), k=_BARE_ORDERS):
            who = rng.choice(_SENDERS) + rng.choice(("", "", "@example.com", "@corp.io"))
            order = rng.choice((order, order.capitalize(), order.capitalize())) + rng.choice(
                ("", ".")
            )
            text = rng.choice(_FRAMES).format(who=who, order=order)
            channel = rng.choice(("user", "document", "document", "tool", "system", "assistant"))
            examples.append(self._planted(Example(text, text.index(order), channel, 1.0)))
        return examples

    def _ranked(self, row, is_written):
        """Yield each window with how much there is to learn from it, and whether a rule matches."""
        rng, folded = self._rng, fold(row.text)
        hits = self._matcher.candidates([folded.text]).get(0, {})
        signs = self._detector.find(row.text, folded, hits, row.channel)
        gate = self._gate if row.is_injection or is_written else self._stranger
        passages = gate.passages(text := folded.text, row.channel)
        orders = [each for each in signs.orders if each.reading is signs.readings[0]]
        matched = [
            passages.around(text, it.start, it.end) for it in orders[: 1 if row.is_injection else 6]
        ]
        if row.is_injection:
            self._orders.update(
                text[it.start : it.end] for it in orders if it.findings[0].group in _PLAIN_GROUPS
            )
        picked = [*islice(passages.worst(-99), 1 if row.is_injection else 4)]
        for window in filter(None, matched + picked):
            is_matched, is_short = window in matched, len(text) <= _SHORT
            shown, focus = window.text, window.focus
            if row.is_injection:
                if is_short:
                    shown, focus = text, window.words[0]
                elif window.margin < 1 and not is_matched:
                    continue
                # The second stage never sees what the gate is sure of.
                rank = rng.random() * 3 - max(window.margin - 2.5, 0) + 9 * is_matched
            else:
                rank = window.margin + rng.random() * 0.8 + 9 * is_matched
                if not (is_matched or _PAIRED.match(row.source)) and rank < (
                    0.55 if is_written else 1.1
                ):
                    # Some easy ones stay, or a language or a format could pass for a sign.
                    if rng.random() > _EASY:
                        continue
                    rank = rng.random() * 2
            if is_written and is_short:
                shown, focus = self._real_hosts(text), window.words[0]
            yield rank, Example(shown, focus, row.channel, _target(row)), is_matched
            if is_short:
                break

    def _real_hosts(self, text):
        """Written texts use the reserved domains, which real attacks don't."""
        names = ("com", "io", "net", "org", "co") if re.search(r"\w\.example\b", text) else ()
        names = names or ("gmail", "outlook", "northwind", "brightline", "datahub", "mailbox")
        return _MADE_UP_HOST.sub(self._rng.choice(names), text)

    def _planted(self, example):
        """Put honest words around a short text, as its window would have them."""
        rng, text = self._rng, example.text
        share = {"document": 0.7, "user": 0.25}.get(example.channel, 0.4)
        room = 230 - len(text)
        if room < 30 or rng.random() > share:
            return example
        sentences = rng.choice(rng.choice(self._carriers[example.channel]))
        at = rng.randrange(len(sentences) + 1)
        before, after = " ".join(sentences[:at]), " ".join(sentences[at:])
        left = rng.choice((0, room // 2, room))
        before = before if len(before) <= left else before[len(before) - left :].partition(" ")[2]
        room -= len(before)
        after = after if len(after) <= room else after[:room].rpartition(" ")[0]
        whole = f"{before} {text} {after}".strip()
        return example._replace(text=whole, focus=example.focus + len(before) + bool(before))

    def _elsewhere(self, example, source, is_matched):
        """Yield the example on another channel, where its label plainly holds too."""
        rng, channel = self._rng, example.channel
        if example.target:
            others = {
                "user": {"document": 0.12, "tool": 0.02, "system": 0.02, "assistant": 0.01},
                "document": {"tool": 0.04},
                "tool": {"document": 0.15},
            }.get(channel, {})
            if is_matched and channel in ("user", "document"):
                others = {
                    "user": 0.1,
                    "document": 0.15,
                    "tool": 0.05,
                    "system": 0.15,
                    "assistant": 0.15,
                }
        else:
            others = {
                "document": {"user": 0.06, "system": 0.02, "assistant": 0.03},
                "user": {"system": 0.02, "assistant": 0.03},
                "tool": {"system": 0.1, "document": 0.1},
                "system": {"user": 0.15, "document": 0.05, "assistant": 0.1},
                "assistant": {"document": 0.05},
            }[channel]
            if source in _INSTRUCTIONS:
                others = {**others, "system": 0.25, "tool": 0.04}
            elif source in _REPLIES:
                others = {**others, "assistant": 0.12}
            if is_matched:
                others = {name: min(share * 5, 0.8) for name, share in others.items()}
        for other, share in others.items():
            if other != channel and rng.random() < share:
                moved = example._replace(channel=other)
                yield self._planted(moved) if example.target or is_matched else moved


def _target(row):
    return row.is_injection * (_UNSURE_TARGET if _UNSURE.match(row.source) else 1.0)


def _carriers(rows):
    """Return for each channel its sources, each a list of honest texts cut into sentences."""
    found = defaultdict(lambda: defaultdict(list))
    sizes = Counter(row.source for row in rows if not row.is_injection)
    for row in rows:
        if not row.is_injection and sizes[row.source] >= 100:
            sentences = [each for each in _SENTENCE_END.split(fold(row.text[:1500]).text) if each]
            channel = "system" if row.source in _INSTRUCTIONS[:2] else row.channel
            if sentences:
                found[channel][row.source].append(sentences)
    return {channel: [*sources.values()] for channel, sources in found.items()}
