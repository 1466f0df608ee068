"""Every statement of a text, each either to be checked or skipped with a reason."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from guardrail.claims.extraction import ratings
from guardrail.claims.extraction.attribution import Attribution, attribution_in
from guardrail.claims.extraction.clauses import clauses, facts_in_row
from guardrail.claims.extraction.context import Context, bare
from guardrail.claims.extraction.kinds import kind_of
from guardrail.claims.language.figures import figures
from guardrail.claims.language.sentences import Sentence, split
from guardrail.claims.language.verbs import subject_of
from guardrail.claims.language.words import locate, plain, terms
from guardrail.claims.results import Claim, Kind, Level, Skipped
from guardrail.claims.settings import ClaimsSettings

_CHECKED = ("specific_fact", "attribution", "general_knowledge")
_LONGEST_FRAGMENT = 10
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur|me|us|[Yy]ou)\b")
_VIEW_PREFIX = re.compile(r"^(?:I (?:think|believe)(?: that)?|In my (?:opinion|view),) ")


class _Statement(NamedTuple):
    text: str
    kind: Kind
    start: int
    end: int
    topic: str = ""
    familiar: str = ""
    said: Attribution | None = None
    # Skipped whatever it is about: a heading, code, or the lead-in to a list.
    is_layout: bool = False


def extract(text: str, settings: ClaimsSettings) -> tuple[list[Claim], list[Skipped]]:
    sentences = split(text)
    sentences_with = Counter(term for each in sentences for term in set(terms(each.reading)))
    claims: list[Claim] = []
    skipped: list[Skipped] = []
    for number, statement in enumerate(_statements(text, sentences), 1):
        about = f"{statement.topic} {statement.text}"
        relevance = ratings.relevance(about, sentences_with, is_opening=not claims)
        claim = _claim(f"c{number}", statement, text, relevance)
        if reason := "layout" if statement.is_layout else _reason_to_skip(claim, settings):
            skipped.append(Skipped(claim, reason))
        else:
            claims.append(claim)
    return claims, skipped


def as_given(text: str) -> Claim:
    reading = plain(text)
    said = attribution_in(reading)
    kind: Kind = "attribution" if said else kind_of(reading)
    claim = _claim("c1", _Statement(reading, kind, 0, len(text), said=said), text, "high")
    return replace(claim, text=text)


def _claim(claim_id: str, statement: _Statement, text: str, relevance: Level) -> Claim:
    reading, kind, start, end, topic, familiar, said, _ = statement
    claim_type, sensitivity = ratings.type_of(reading, kind), ratings.sensitivity(reading)
    return Claim(
        id=claim_id,
        text=f"{topic}: {reading}" if topic else reading,
        original=text[start:end],
        start=start,
        end=end,
        kind=kind,
        type=claim_type,
        verifiability=ratings.verifiability(text[start:end], kind, claim_type),
        sensitivity=sensitivity,
        relevance=relevance,
        harm=ratings.harm(kind, bool(sensitivity)),
        _statement=reading,
        _topic=topic,
        _familiar=familiar,
        _said=said,
    )


def _reason_to_skip(claim: Claim, settings: ClaimsSettings) -> str | None:
    if claim.sensitivity and claim.kind not in ("question", "other"):
        return None
    if claim.kind not in _CHECKED:
        return claim.kind
    if claim.kind == "general_knowledge" and settings.skip_general_knowledge:
        return claim.kind
    is_low = "low" in (claim.relevance, claim.harm)
    return "low_priority" if is_low and settings.skip_low_priority else None


def _statements(text: str, sentences: list[Sentence]) -> Iterator[_Statement]:
    context, end, lead_in = Context(), 0, ""
    for sentence in sentences:
        if text.count("\n", end, sentence.start) > 1:
            context.new_paragraph()
        end, reading = sentence.end, bare(sentence.reading)
        if sentence.role != "item" or reading.endswith(":"):
            lead_in = reading if reading.endswith(":") and len(reading) < 150 else ""
        if sentence.role == "heading":
            context.new_section(reading)
        if _is_layout(sentence, reading):
            context.note(reading if lead_in else "")
            yield _Statement(reading, "other", sentence.start, end, is_layout=True)
            continue
        is_short = len(reading.split()) <= _LONGEST_FRAGMENT
        is_fragment = is_short and not subject_of(reading) and kind_of(reading) != "instruction"
        if sentence.role == "item" and is_fragment and lead_in and kind_of(lead_in) != "other":
            reading = f"{lead_in} {reading}"
        yield from _parts(text, sentence, reading, context)


def _is_layout(sentence: Sentence, reading: str) -> bool:
    if sentence.role == "heading" or reading.endswith(":"):
        # A headline with a verb and a figure is a claim like any other.
        return not (subject_of(reading) and any(not each.is_loose for each in figures(reading)))
    return sentence.role == "code"


def _parts(text: str, sentence: Sentence, reading: str, context: Context) -> Iterator[_Statement]:
    start, end = sentence.start, sentence.end
    kind = kind_of(reading)
    if kind in ("question", "instruction", "other") and not attribution_in(reading):
        yield _Statement(reading, kind, start, end)
        return
    if said := attribution_in(resolved := context.resolved(reading)):
        yield _Statement(resolved, "attribution", start, end, said=said)
        context.note(resolved)
        is_personal = _FIRST_PERSON.search(said.content)
        span = _span(said.content, text, sentence)
        yield _Statement(said.content, "ambiguous" if is_personal else kind_of(said.content), *span)
        return
    parts = facts_in_row(reading) if sentence.role == "row" else clauses(reading)
    for part, own_words in parts:
        statement = context.resolved(bare(part))
        kind = kind_of(statement)
        if kind in _CHECKED:
            statement = _VIEW_PREFIX.sub("", statement)
        span = _span(own_words, text, sentence) if len(parts) > 1 else (start, end)
        topic = context.topic_of(statement) if kind in _CHECKED else ""
        yield _Statement(statement, kind, *span, topic, context.familiar() if topic else "")
        context.note(statement)


def _span(own_words: str, text: str, sentence: Sentence) -> tuple[int, int]:
    found = locate(own_words, text[sentence.start : sentence.end])
    if not found:
        return sentence.start, sentence.end
    start, end = sentence.start + found[0], sentence.start + found[1]
    return start - (text[start - 1 : start] in tuple("$€£¥₹")), end + text.startswith("%", end)
