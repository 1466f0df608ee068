"""Proper names, told by their capitals, and negation."""

import re
from collections.abc import Container

from guardrail.claims.language.words import FUNCTION_WORDS, terms, words

_CAPITAL = r"(?:[A-Z]\.(?:[A-Z]\.)*|[A-ZÀ-ÖØ-Þ][\w&]*(?:(?:-|'(?=[A-Z]))[A-Z0-9]\w*)*)"
NAME = (
    rf"{_CAPITAL}(?: (?:(?:of|de|van|von|der|al|bin|da|for) )?(?:the (?=[A-Z]))?{_CAPITAL}){{0,7}}"
)
_NAME = re.compile(rf"(?<![\w'\[]){NAME}")
_NO_NAME = re.compile(
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|Mr|Mrs|Ms|Dr|Prof|TV|OK|AM|PM|USD|EUR|GBP|[KMGT]B|[A-Z])\.?"
)
_OPENS_CLAUSE = re.compile(r"(?:^|[:.!?] |[\"(]| - )$")
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.? ?\d)|never|cannot|neither|none|nobody|nothing|without"
    r"|fail(?:s|ed)? to|unable|yet to|lacks?|refus(?:es|ed) to)\b|n't\b",
    re.I,
)
# The same thing under another name.
_ALIASES = (
    ("us", "u s", "usa", "united states", "america", "american"),
    ("uk", "u k", "united kingdom", "britain", "british"),
    ("netherlands", "dutch"),
    ("france", "french"),
    ("spain", "spanish"),
    ("china", "chinese"),
    ("ireland", "irish"),
    ("switzerland", "swiss"),
)
_SHARED_PREFIX = 4


def names(text: str, opening: bool = False) -> list[str]:
    """A lone capitalised word that opens a sentence may be any word, so it needs `opening`."""
    found = []
    for match in _NAME.finditer(text):
        parts = match[0].split()
        opens = _OPENS_CLAUSE.search(text, max(0, match.start() - 3), match.start())
        while parts and parts[0].lower() in FUNCTION_WORDS and not parts[0][1:].isupper():
            parts, opens = parts[1:], None
        parts = [part for part in parts if not _NO_NAME.fullmatch(part)]
        is_unsure = opens and len(parts) == 1 and parts[0][1:].islower()
        if parts and (opening or not is_unsure) and words(" ".join(parts)):
            found.append(" ".join(parts))
    return list(dict.fromkeys(found))


def is_named(name: str, text: str) -> bool:
    """Whether `text` has the name, its last word, most of its words, or its initials."""
    theirs = words(text)
    joined, own = f" {' '.join(theirs)} ", words(name)
    spelt = " ".join(own)
    spellings = next((each for each in _ALIASES if spelt in each), (spelt,))
    if any(f" {each} " in joined for each in spellings):
        return True
    own = [word for word in own if word not in FUNCTION_WORDS] or own
    beginnings = {word[:_SHARED_PREFIX] for word in theirs} & {w[:_SHARED_PREFIX] for w in own}
    near = {word for word in theirs if word[:_SHARED_PREFIX] in beginnings}
    present = [any(_are_akin(word, other) for other in near) for word in own]
    if present and (present[-1] or 2 * sum(present) > len(present)):
        return True
    # "Southwest" may be Southwest Airlines, but John Baker is not John Smith.
    if any(present[:1]) and re.search(rf"\b{re.escape(name.split()[0])}\b(?! [A-Z])", text):
        return True
    initials = "".join(word[0] for word in own)
    if len(initials) > 1 and re.search(rf"\b{re.escape(initials.upper())}\b", text):
        return True
    capitals = "".join(re.findall(r"\b[A-Z]", text))
    return name.isupper() and "".join(own).upper() in capitals


def is_known(name: str, vocabulary: Container[str]) -> bool:
    """Whether every word of the name is among these terms."""
    return all(term in vocabulary for term in terms(name))


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def _are_akin(word: str, other: str) -> bool:
    """Germany and German, but not Austria and Australia, nor BRCA1 and BRCA2."""
    shorter, longer = sorted((word, other), key=len)
    if word == other or not (word + other).isalpha():
        return word == other
    root = shorter[:-1] if shorter[-1] in "aey" else shorter
    return longer.startswith(root) and len(longer) - len(shorter) <= 3
