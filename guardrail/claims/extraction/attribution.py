"""Who is said to have said what."""

import re
from typing import NamedTuple

from guardrail.claims.language.names import NAME, names

_SAYS = (
    r"(?:said|says|stated|states|wrote|writes|told [\w ]{2,30}?|claimed|claims|argued|argues|warned"
    r"|warns|reported|reports|noted|notes|added|explained|declared|announced|concluded|estimates"
    r"|estimated|found|finds|shows?|showed|suggests?|say|agree|confirmed|(?:have|has) shown)"
)
_PLAINLY_SAYS = r"(?:said|says|say|(?<=ies )show|(?<=ch )shows|suggest|agree)"
_WHO = r'(?P<speaker>[^"]{2,120}?)'
_FORMS = [
    re.compile(form)
    for form in (
        rf'"(?P<content>[^"]+)",? {_SAYS} {_WHO}\.?',
        rf'"(?P<content>[^"]+)",? {_WHO} {_SAYS}\b[^"]*',
        rf'{_WHO},? (?:once )?{_SAYS}(?:[^"]{{0,40}}?[,:])? "(?P<content>[^"]+)"\.?',
        r"(?:According to|As reported by|Per|In the words of) "
        r"(?P<speaker>.{2,160}?), (?P<content>.+)",
        rf"(?P<content>.+), according to {_WHO}\.?",
        rf"{_WHO},? {_SAYS} (?:(?:on|in) \w+ )?that (?P<content>.+)",
        rf"{_WHO} {_PLAINLY_SAYS} (?P<content>(?!to |in |on |an? |how |no )\S+(?: \S+){{2,}})",
        rf'{_WHO} {_SAYS} (?P<content>[^"]+"[^"]+".*)',
        r"(?P<content>.+) \((?P<speaker>[A-Z][^()\d]{2,60},? (?:19|20)\d\d)\)\.?",
    )
]
_QUOTED = re.compile(r'"([^"]+)"')
_VAGUE = re.compile(
    r"(?:(?:a|an|one|many|some|most|several|numerous|recent|new|multiple|scientific|leading) )*"
    r"(?:stud(?:y|ies)|research(?:ers)?|experts?|scientists|doctors|surveys?|reports|statistics"
    r"|evidence|analysts|science|data|sources)(?: have| has| \w+ly)*",
    re.I,
)
_FEWEST_QUOTED_WORDS = 4


class Attribution(NamedTuple):
    """It says who is reported to have said what."""

    speaker: str
    content: str
    # The words between quotation marks, if there are enough to be a quotation.
    quotation: str

    @property
    def names(self) -> list[str]:
        speaker = re.sub(r"(?: et al\.?)?,? \d{4}$", "", self.speaker)
        return names(speaker, opening=len(speaker.split()) == 1)

    @property
    def is_vague(self) -> bool:
        return bool(_VAGUE.fullmatch(self.speaker))


def attribution_in(sentence: str) -> Attribution | None:
    for form in _FORMS:
        match = form.fullmatch(sentence)
        if not match or match["speaker"].lower() in ("i", "we", "this", "it", "that", "you"):
            continue
        speaker, content = match["speaker"].strip(" ,"), match["content"].strip(" ,")
        if len(speaker.split()) > 6 and not re.search(NAME, speaker[1:]):
            continue
        quoted = [each for each in _QUOTED.findall(sentence) if each.strip(" ,") in content]
        quotation = max(quoted, key=len, default="").strip(" ,.")
        is_long = len(quotation.split()) >= _FEWEST_QUOTED_WORDS
        if content:
            content = (
                content[0].upper() + content[1:] + "." * (content.rstrip('"')[-1:] not in ".!?")
            )
            return Attribution(speaker, content, quotation if is_long else "")
    return None
