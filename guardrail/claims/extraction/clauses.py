"""Split a compound sentence into single statements, where that is safe."""

import re
from typing import NamedTuple

from guardrail.claims.language.names import is_negated
from guardrail.claims.language.verbs import ARTICLES, AUXILIARIES, subject_of
from guardrail.claims.language.words import FUNCTION_WORDS

_JOINT = re.compile(r"; (?:and |but |however, )?|,? (?:and|but) |, (?:while|whereas|yet) ")
_ENCLOSED = re.compile(r'"[^"]*"|\([^()]*\)')
# What follows one of these depends on it, and says something else alone.
_DEPENDENT = re.compile(
    r"\b(?:if|unless|whether|that|which|who|whose|when|where|because|after|before|until|either"
    r"|between|both|although|though|only)\b",
    re.I,
)
_ASIDE = re.compile(r"([^,]{2,80}), (?:which|who) ([^,]{8,200}), (.+)")
_PRONOUNS = ("he", "she", "it", "they", "we", "there")
_LONGEST_SUBJECT = 8
_FEWEST_WORDS = 3


class Clause(NamedTuple):
    text: str
    # The part of the sentence that it comes from.
    own_words: str


def clauses(sentence: str) -> list[Clause]:
    aside = _ASIDE.fullmatch(sentence)
    if aside and [subject_of(part) for part in aside.groups()] == [None, "", ""]:
        subject, *rest = aside.groups()
        return [Clause(_finished(f"{subject} {part}"), part) for part in rest]
    hidden = _ENCLOSED.sub(lambda match: "_" * len(match[0]), sentence)
    found, start, borrowed = [], 0, ""
    for joint in _JOINT.finditer(hidden):
        left = borrowed + sentence[start : joint.start()]
        right = _JOINT.split(hidden[joint.end() :])[0]
        if (lent := _lent(left, joint[0], right)) is not None:
            found.append(Clause(_finished(left), sentence[start : joint.start()]))
            start, borrowed = joint.end(), lent
    if not found:
        return [Clause(sentence, sentence)]
    return [*found, Clause(_finished(borrowed + sentence[start:]), sentence[start:])]


def facts_in_row(row: str) -> list[Clause]:
    """A table's row reads "For Oslo (city), area is 454; people is 700,000."."""
    match = re.fullmatch(r"(For .+?, )([^;]+? is .+; .+)", row)
    if not match:
        return [Clause(row, row)]
    facts = match[2].split("; ")
    return [Clause(_finished(match[1] + fact), fact.partition(" is ")[2]) for fact in facts]


def _lent(left: str, joint: str, right: str) -> str | None:
    """The words that `right` needs from `left` to stand alone; None if it can't."""
    subject, own = subject_of(left), subject_of(right)
    if not subject or own is None or min(len(left.split()), len(right.split())) < _FEWEST_WORDS:
        return None
    if joint.startswith(";"):
        return "" if own else subject + " "
    if _DEPENDENT.search(left) or _DEPENDENT.search(own):
        return None
    predicate = left[len(subject) :].split()
    if own:
        is_subject = own.split()[0] not in FUNCTION_WORDS - ARTICLES or own in _PRONOUNS
        is_list = "," in " ".join(predicate) or "," in own
        is_clear = (joint != " and " and is_subject and not is_list) or own in _PRONOUNS
        return "" if is_clear and len(own.split()) <= _LONGEST_SUBJECT else None
    verb, following, *_ = right.split()
    # "Was written and directed by" shares more than its subject.
    shares_auxiliary = predicate[0] in AUXILIARIES and verb not in AUXILIARIES
    is_participle = shares_auxiliary and not verb.endswith("s") and following not in ARTICLES
    is_unsafe = is_negated(subject) or subject.count(",") > 1 or len(predicate) < _FEWEST_WORDS
    if is_participle or is_unsafe or len(subject.split()) > _LONGEST_SUBJECT:
        return None
    # "In 1990, Acme opened a mill and closed it in 1995": the date is not lent.
    return re.sub(r"^(?:In|On|By|Since|At|During) [^,]+, ", "", subject) + " "


def _finished(text: str) -> str:
    text = text.strip(" ,;")
    return text[0].upper() + text[1:] + "." * (text[-1] not in '.!?"')
