"""Make a statement stand alone: drop its lead-in, and say who or what it is about."""

import re

from guardrail.claims.language.names import NAME, names
from guardrail.claims.language.verbs import subject_of
from guardrail.claims.language.words import FUNCTION_WORDS, word_set, words

_GIVEN = (
    r"(?:the |these |this )?(?:(?:given|provided|above|retrieved) )?"
    r"(?:passages?|context|text|article|documents?|information)"
    r"(?: \d+(?:(?:,|,? and| &) (?:passage )?\d+)*)?(?: provided| given| above)?"
    r"(?: in (?:the )?(?:given |provided )?passages?(?: \d)?)?"
)
_LEAD_IN = re.compile(
    r"(?:(?:however|additionally|moreover|furthermore|also|therefore|thus|overall|meanwhile|finally"
    r"|lastly|in addition|in summary|in conclusion|in short|in fact|for example|for instance|sure"
    r"|on the other hand|in contrast|similarly|notably|yes|no|so|unfortunately|alternatively)[,!] "
    r"|(?:but|and) |(?:(?:please |it(?: is|'s) important to )?note|keep in mind|remember) that "
    r"|it(?: is|'s) worth noting that "
    rf"|(?:based on|according to|as (?:stated|mentioned|described) in|from) {_GIVEN}[,:] "
    rf"|{_GIVEN} (?:also )?(?:states|says|mentions|notes|explains|suggests|reports) that "
    r"|it is (?:also )?(?:mentioned|stated|noted) that )+",
    re.I,
)
_POINTER = re.compile(
    rf" ?\((?:see |from |source: |as \w+ in )?{_GIVEN}\)"
    rf"| ?\[(?:\^?\d{{1,3}}(?:, ?\d{{1,3}})*|{_GIVEN})\]"
    rf"|,? (?:according to|as (?:stated|mentioned|described|seen) in) {_GIVEN}(?=[.,])",
    re.I,
)
_PRONOUN = re.compile(
    r"((?:(?:In|On|By|At|Since) [^,]{2,30}, )?)(he|she|it|they|his|her|its|their) ", re.I
)
_EMPTY_IT = re.compile(r"\w+ (?:\w+ ){1,3}(?:that|to|whether|when|if)\b|\w+ (?:takes|depends)\b")
_LEADING_NAME = re.compile(rf"(?:The )?{NAME}(?=$|,|'s )")
_NO_PERSON = re.compile(r"^The |\b(?:Inc|Ltd|Corp|Bank|University|Company|Group|Court|[A-Z]{2,})\b")
_WHEN = r"^(?:In|On|By|At|Since|After|Before) [^,]+, "
_AS_OBJECT = r"[a-z,](?<!\bin)(?<!\bat)(?<!\bof)(?<!\bthe)(?<!\bfrom) "
_LONGEST_SUBJECT = 6
_MOST_NAMES = 50
_SECTIONS = word_set(
    """summary introduction overview background conclusion conclusions answer notes results methods
    findings details discussion history facts steps abstract analysis features pricing"""
)


def bare(sentence: str) -> str:
    """Without words that only tie it to the sentence before, or to the retrieved passages."""
    sentence = _POINTER.sub("", sentence).strip() or sentence
    lead_in = _LEAD_IN.match(sentence)
    rest = sentence[lead_in.end() :] if lead_in else ""
    return rest[0].upper() + rest[1:] if rest else sentence


class Context:
    """It remembers what the text has been about so far."""

    def __init__(self) -> None:
        self._subject = self._person = self._heading = ""
        self._named: dict[str, float] = {}

    def new_section(self, heading: str) -> None:
        self.new_paragraph()
        # In title case, capitals mark no names.
        if len(heading.split()) == 1 or not heading.istitle() or "'s " in heading:
            self._heading = next(iter(_names(heading)), "")
        else:
            self._heading = ""

    def new_paragraph(self) -> None:
        """Earlier names fade, so that a text can turn to another country."""
        recent = list(self._named.items())[-_MOST_NAMES:]
        self._named = {name: weight / 2 for name, weight in recent if weight > 0.1}

    def resolved(self, statement: str) -> str:
        """With a name in place of an opening pronoun."""
        match = _PRONOUN.match(statement)
        if not match or (match[2].lower() == "it" and _EMPTY_IT.match(statement, match.start(2))):
            return statement
        pronoun = match[2].lower()
        name = self._person if pronoun in ("he", "she", "his", "her") else self._subject
        is_plural = name.endswith("s") or " and " in name
        if not name or (pronoun in ("they", "their") and not is_plural):
            return statement
        owner = ("'" if name.endswith("s") else "'s") * (pronoun in ("his", "her", "its", "their"))
        return f"{match[1]}{name}{owner} {statement[match.end() :]}"

    def topic_of(self, statement: str) -> str:
        """Whose budget "the budget" is."""
        is_definite = re.match(r"(?:The|This|These|Its|Their) [a-z]", statement)
        return self._main_name() if is_definite and not names(statement) else ""

    def familiar(self) -> str:
        """The names that the text has used lately."""
        return " ; ".join(list(self._named)[-_MOST_NAMES:])

    def note(self, statement: str) -> None:
        for name in _names(statement):
            # "The budget" is seldom the budget of whoever was quoted last.
            is_speaker = re.search(rf"{re.escape(name)},? (?:said|says|told|wrote)", statement)
            self._named[name] = self._named.get(name, 0) + (0.2 if is_speaker else 1)
        self._note_subject(re.sub(_WHEN, "", subject_of(statement) or ""))
        others = [name for name in names(statement) if " " in name and not _NO_PERSON.search(name)]
        if any(re.search(rf"{_AS_OBJECT}{re.escape(name)}", statement) for name in others):
            # After "Newsom chose Laphonza Butler", "she" could be either.
            self._person = ""

    def _note_subject(self, subject: str) -> None:
        if re.match(r"(?:Since|After|Before|Despite|Following|Until|Unless|Once)\b", subject):
            subject = self._subject = ""
        if named := _LEADING_NAME.match(subject):
            is_owner = subject[named.end() :].startswith("'s")
            if (
                named[0].removeprefix("The ").split()[0].lower() in FUNCTION_WORDS
                or named[0] == "The"
            ):
                self._subject = ""
                return
            self._subject = subject if is_owner else named[0]
            if not _NO_PERSON.search(named[0]) and (" " in named[0] or not self._person):
                self._person = named[0]
        elif subject:
            is_simple = len(subject.split()) <= _LONGEST_SUBJECT and "," not in subject
            opener = subject.split()[0].lower()
            is_definite = opener == "the" or opener not in FUNCTION_WORDS
            self._subject = subject if is_simple and is_definite else ""
            if _PRONOUN.match(subject + " "):
                self._subject = ""

    def _main_name(self) -> str:
        return self._heading or max(self._named, key=self._named.__getitem__, default="")


def _names(statement: str) -> list[str]:
    """An opening word counts where it owns something, or is the whole subject."""
    first = statement.split()[0] if words(statement) else ""
    is_whole = first in (subject_of(statement), statement) and not first.endswith(("s", ":"))
    is_name = first.endswith("'s") or is_whole
    found = names(statement, opening=is_name and first.lower() not in _SECTIONS)
    return [name for name in found if not re.fullmatch(r"\w{3,}(?:ican|ian|ese|ish)", name)]
