"""Whether the evidence has a claim's source, and whether that source is the one who said it."""

import re

from guardrail.claims.evidence.pack import EvidenceLine, Pack
from guardrail.claims.extraction.attribution import Attribution, attribution_in
from guardrail.claims.language.names import is_named, names
from guardrail.claims.language.words import locate, plain, terms
from guardrail.claims.results import Claim, Explanation
from guardrail.claims.verification.draft import DraftVerdict
from guardrail.claims.verification.exact import restates, surroundings
from guardrail.claims.verification.reading import PremiseScore

_ADDRESS = re.compile(r"https?://[^\s<>\"')\]]*[\w/]|\b10\.\d{4,9}/[^\s\"')\]]*\w")
_RESEARCH = re.compile(
    r"\b(?:stud(?:y|ies)|research\w*|experts?|scientists?|doctors?|surveys?|trials?|analys[ie]s"
    r"|analysts|reports?|results|findings|sources|data)\b",
    re.I,
)
_GAP = re.compile(r"\.\.\.|\[[^\]]*\]")
_MOST_PASSAGES = 50


def with_source_checked(
    outcome: DraftVerdict, claim: Claim, reading: PremiseScore, pack: Pack
) -> DraftVerdict:
    for address in _ADDRESS.findall(claim._statement):
        wanted = address.partition("://")[2].rstrip("/") or address
        if not any(wanted in each.text or wanted in each.source for each in pack.passages):
            return _invented(Explanation("No permitted source is, or gives, {}.", (address,)))
    if not (said := claim._said):
        return outcome
    if said.is_vague:
        if outcome.finding == "confirmed" and _RESEARCH.search(surroundings(outcome.lines)):
            return outcome
        if outcome.finding == "confirmed":
            reason = Explanation(
                "The evidence says this, but cites no {}.", (said.speaker.lower(),)
            )
            outcome = DraftVerdict("partially_supported", "medium", reason, outcome.lines)
        return outcome.showing("unsourced_authority")
    quoted = _quoted_lines(said.quotation, reading, pack) if said.quotation else None
    if quoted == ():
        return _invented(Explanation("No permitted source has these words."))
    return _with_speaker_checked(outcome, said, quoted, reading, pack)


def _with_speaker_checked(
    outcome: DraftVerdict,
    said: Attribution,
    quoted: tuple[EvidenceLine, ...] | None,
    reading: PremiseScore,
    pack: Pack,
) -> DraftVerdict:
    speakers = said.names
    if not speakers:
        return outcome

    def is_speaker(text: str) -> bool:
        return any(is_named(name, text) for name in speakers)

    saying = quoted or [h.line for h in reading.found.hits if restates(said.content, h.line)]
    credited = [(line, attribution_in(line.reading)) for line in saying]
    others = [(line, by.speaker) for line, by in credited if by and _is_proper(by.speaker)]
    if others and not any(is_speaker(f"{line.reading} {_origin(line)}") for line in saying):
        line, other = others[0]
        reason = Explanation("The evidence credits this to {}, not to {}.", (other, said.speaker))
        return DraftVerdict(
            "contradicted", "high" if quoted else "medium", reason, (line,), ("wrong_source",)
        )
    lines = tuple(saying[:2]) or reading.premise.lines
    if not is_speaker(surroundings(lines)):
        is_known = any(pack.holding(terms(name)[-1:]) for name in speakers)
        if not is_known and not any(is_speaker(each.source) for each in pack.passages[:5000]):
            return _invented(
                Explanation("No permitted source is, or mentions, {}.", (said.speaker,))
            )
        if saying or outcome.finding == "confirmed":
            reason = Explanation("The evidence has this, but not from {}.", (said.speaker,))
            return DraftVerdict("partially_supported", "medium", reason, lines, ("wrong_source",))
    is_doubted = reading.exact.absent or reading.chances.contradiction >= 0.5
    is_credited = any(is_speaker(f"{line.reading} {_origin(line)}") for line in quoted or ())
    if quoted and is_credited and not is_doubted:
        reason = Explanation("The evidence has these words, from this speaker.")
        return DraftVerdict("confirmed", "high", reason, quoted)
    return outcome


def _invented(reason: Explanation) -> DraftVerdict:
    return DraftVerdict("not_found", "high", reason, (), ("invented_citation",))


def _is_proper(speaker: str) -> bool:
    return bool(names(speaker, opening=True)) and not re.match(r"(?i)(?:the|an?) |\w+s$", speaker)


def _origin(line: EvidenceLine) -> str:
    return f"{line.title} {line.passage.source}"


def _quoted_lines(quotation: str, reading: PremiseScore, pack: Pack) -> tuple[EvidenceLine, ...]:
    """The sentences that have a quotation word for word. "..." and brackets may stand for any."""
    pieces = [piece for piece in _GAP.split(quotation) if terms(piece)] or [quotation]
    nearest = [hit.line.passage for hit in reading.found.hits]
    holding = pack.holding(terms(" ".join(pieces)))
    holding.sort(key=lambda passage: passage not in nearest)
    for passage in holding[:_MOST_PASSAGES]:
        places = [place for piece in pieces if (place := locate(plain(piece), passage.text))]
        if len(places) == len(pieces):
            return tuple(
                line
                for line in pack.lines
                if line.passage is passage
                and any(line.start < end and start < line.end for start, end in places)
            )
    return ()
