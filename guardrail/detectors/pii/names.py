"""Names that the text introduces as someone's: by a key, a greeting, a signature or a title."""

from collections.abc import Callable

import regex

from guardrail.detectors.pii.cues import (
    JOIN,
    KEY_END_TRIGGER,
    KEY_START,
    LABEL_END,
    LABEL_END_TRIGGER,
    LETTER_BYTE,
)
from guardrail.detectors.pii.lexicon import (
    FUNCTION_WORDS,
    GIVEN_NAMES,
    NOT_NAMES,
    PLACEHOLDERS,
    bare,
)
from guardrail.detectors.pii.name_shapes import (
    NAME,
    NAME_IN_ANY_CASE,
    NAME_TRIGGER,
    TITLES,
    extent,
    is_familiar,
    leading_name,
    words_in,
)
from guardrail.detectors.pii.placeholders import MASK
from guardrail.detectors.pii.rule import CuedRule, PiiRule, Range

_PEOPLE = (
    "customer|patient|employee|applicant|beneficiary|passenger|student|person|insured|payee"
    "|borrower|spouse|physician|witness|contact"
)
# Software has these too.
_PARTIES = "guest|candidate|tenant|recipient|sender|author"
_NAME_KEYS = (
    rf"(?:first|last|given|family|middle|maiden|full|legal|sur|fore|[fl]){JOIN}name"
    rf"|(?:card|account|policy){JOIN}holder(?:{JOIN}name)?|name{JOIN}on{JOIN}card"
    rf"|(?:{_PEOPLE})(?:'s)?{JOIN}name"
    r"|vorname|nachname|prenom|prénom|apellido|cognome"
)
_ROLE_KEYS = rf"{_PEOPLE}|(?:{_PARTIES})(?:{JOIN}name)?|attn|signed{JOIN}by|signature"
# "name" alone, and not "host.name", "pod_name" or "Product name".
_BARE_KEY = (
    rf"(?=(?i:name))(?:(?<![\w.-]|\p{{L}} |{MASK} ?)"
    r"|(?<=(?i:display|real|user|owner|client|billing|shipping)[ _.-]"
    r"|(?i:your|my) )|(?<=display|real|billing|shipping)|(?<= )(?=name=))(?i:name)"
)
_GREETINGS = (
    "dear|hi|hello|hey|greetings|good (?:morning|afternoon|evening)|hallo|hola|bonjour|ciao"
)
_FAREWELLS = (
    "regards|sincerely|best wishes|cheers|thanks|thank you|yours truly|faithfully|respectfully"
    "|warmly|cordialement|saludos"
)
_INTRODUCTIONS = (
    r"(?:my|his|her|'s)(?: first| last| full)? name(?: is|'s| was)|named (?:him|her)|i go by"
    r"|i'm called|je m'appelle|me llamo|mi nombre es|mein name ist|mi chiamo"
)
_RELATIVES = "wife|husband|son|daughter|mother|father|brother|sister|friend|colleague|boss"

_START = r"(?<![\p{Lu}\p{Ll}0-9])"
_TITLED = rf"(?:(?:{TITLES})\.? ){{0,2}}+"
_SURNAME_FIRST = rf"(?:\p{{Lu}}[\p{{L}}'-]{{1,20}}+, (?={NAME}(?:[\r\n\"]|\Z)))?"
# Taken into the match, since a streaming masker must see all that decides it.
_CLOSED = r"(?P<closed>[,!.:;?\r\n\"]| [-—]|\Z)?"
_MAILBOX = (
    rf"(?P<value>(?:(?<=\")\p{{Lu}}[\p{{L}}'-]{{1,20}}+, )?{NAME})\"? <[A-Za-z0-9._+-]{{1,48}}+@"
)
_ON_A_STREET = regex.compile(r"[0-9] (?:\p{Lu}\p{L}* ){1,3}\Z")


def _any_name(match: regex.Match[str]) -> Range | None:
    return extent(leading_name(words_in(match)))


def _familiar_name(match: regex.Match[str]) -> Range | None:
    name = leading_name(words_in(match))
    return extent(name) if is_familiar(name) else None


def _under_name_key(match: regex.Match[str]) -> Range | None:
    words = words_in(match)
    name = leading_name(words)
    # The key leaves no doubt, so a name that is also a word, such as Pepper or An, counts.
    if not name and len(words) == 1 and words[0][0].istitle() and len(words[0][0]) > 1:
        return None if bare(words[0][0]) in PLACEHOLDERS else extent(words)
    # Several words in lower case are more often a remark: "surname: must match the card".
    if name and name[0][0].islower() and len(words) > 2 and not is_familiar(name):
        if any(word[0][0].isupper() for word in name):
            return extent(name)
        return extent(name[:1]) if "=" in match[0] else None
    return extent(name)


def _under_role_key(match: regex.Match[str]) -> Range | None:
    """A transcript has "Customer: Great", so one unfamiliar word is not enough."""
    name = leading_name(words_in(match))
    return extent(name) if len(name) > 1 or is_familiar(name) else None


def _under_bare_key(match: regex.Match[str]) -> Range | None:
    words = words_in(match)
    name = leading_name(words)
    is_form_label = match.start() < match.start("value") and match[0].startswith(("Name:", "NAME:"))
    known = is_familiar(name) or any(bare(word[0]) in GIVEN_NAMES for word in name)
    return extent(name) if len(name) > 1 and (known or is_form_label) else None


def _addressed(match: regex.Match[str]) -> Range | None:
    """In "Hi, Python is slow" the capitalised word starts a sentence, and greets nobody."""
    name = leading_name(words_in(match))
    stands_alone = name and match["closed"] is not None and name[-1].end() == match.end("value")
    is_acronym = len(name) == 1 and name[0][0].isupper()
    return extent(name) if is_familiar(name) or (stands_alone and not is_acronym) else None


def _signed(match: regex.Match[str]) -> Range | None:
    return _addressed(match) if "\n" in match["gap"] else _familiar_name(match)


def _titled(match: regex.Match[str]) -> Range | None:
    left = match.string[max(match.start() - 60, 0) : match.start()]
    is_drive = match[0].startswith("Dr") and _ON_A_STREET.search(left)
    return None if is_drive else _any_name(match)


def _introduced(match: regex.Match[str]) -> Range | None:
    name = leading_name(words_in(match))
    if any(word[0][0].isupper() for word in name):
        return extent(name)
    return extent(name[:2]) if is_familiar(name) else None


def _before_mailbox(match: regex.Match[str]) -> Range | None:
    """A sentence may open with other capitalised words: "Ask Ann Lee <ann@…>"."""
    words = words_in(match)
    while words and bare(words[0][0]) in NOT_NAMES:
        del words[0]
    if len(words) > 1 and not is_familiar(words) and is_familiar(words[1:]):
        is_surname_first = match.string[words[0].end()] == ","
        words = words if is_surname_first else words[1:]
    name = leading_name(words)
    if len(name) < len(words) or any(word[0] in FUNCTION_WORDS for word in name):
        return None
    return extent(name) if len(name) > 1 or is_familiar(name) else None


def _keyed(
    cue: str,
    trigger: str,
    name: str,
    locate: Callable[[regex.Match[str]], Range | None],
    *,
    reach: int = 0,
) -> CuedRule:
    """`reach` is how far into the value the trigger may end."""
    value = rf"{_TITLED}(?P<value>{_SURNAME_FIRST}{name})"
    return CuedRule(
        type="PERSON",
        trigger=trigger,
        confirm=rf"{cue}{LABEL_END}{value}",
        before=28 + reach,
        # A bare key may be the end of "displayname".
        opens_a_word=cue.startswith(KEY_START),
        locate=locate,
        cue=cue,
        value=value,
    )


# Tool calls and logs are full of names of one word, which must not cost a hit.
_TWO_WORDS = r"(?=[\p{L}\p{M}.'-]{1,32}+ \p{L}|(?<=, ))"
_TWO_WORDS_TRIGGER = rf"""{LABEL_END_TRIGGER}>?[* \t"']*[a-z\x80-\xff.'-]+,? {LETTER_BYTE}"""

RULES = (
    _keyed(
        rf"{KEY_START}(?i:{_NAME_KEYS})",
        rf"(?:{_NAME_KEYS}|prÉnom)(?:{KEY_END_TRIGGER}|{LABEL_END_TRIGGER})",
        NAME_IN_ANY_CASE,
        _under_name_key,
    ),
    _keyed(
        rf"{KEY_START}(?i:{_ROLE_KEYS})",
        rf"(?:{_ROLE_KEYS})(?:{KEY_END_TRIGGER}|{LABEL_END_TRIGGER})",
        NAME,
        _under_role_key,
    ),
    _keyed(
        _BARE_KEY,
        rf"(?:[^a-z]|display|real|billing|shipping)name(?:\n|{_TWO_WORDS_TRIGGER})",
        _TWO_WORDS + NAME,
        _under_bare_key,
        reach=36,
    ),
    PiiRule(
        type="PERSON",
        trigger=rf"[^a-z0-9](?:{_GREETINGS}),? (?:{NAME_TRIGGER}|this is|it's|i'm|i am)",
        confirm=(
            rf"{_START}(?i:{_GREETINGS}),? (?:(?i:this is|it's|i'm|i am) )?"
            rf"(?P<value>{NAME}){_CLOSED}"
        ),
        before=24,
        opens_a_word=True,
        locate=_addressed,
    ),
    PiiRule(
        type="PERSON",
        trigger=rf"(?:{_FAREWELLS}|\nbest)(?:[,!.]? *[\r\n]|, {NAME_TRIGGER})",
        confirm=(
            rf"{_START}(?i:{_FAREWELLS}|(?<![^\n])best)"
            rf"(?P<gap>[,!.]? {{0,2}}(?:\r?\n){{1,3}}[ \t>-]{{0,8}}|, )(?P<value>{NAME}){_CLOSED}"
        ),
        before=24,
        opens_a_word=True,
        locate=_signed,
    ),
    PiiRule(
        type="PERSON",
        # Logs are full of "12 ms".
        trigger=(
            rf"(?-i:[^A-Za-z0-9](?:{TITLES.replace('|Ms|', '|')})|(?:[^A-Za-z0-9 ]|[^0-9] )Ms)"
            rf"\.? {LETTER_BYTE}"
        ),
        confirm=rf"{_START}(?!(?<=[0-9] )Ms)(?:{TITLES})\.? {_TITLED}(?P<value>{NAME})",
        before=12,
        opens_a_word=True,
        locate=_titled,
    ),
    PiiRule(
        type="PERSON",
        trigger=rf"(?:{_INTRODUCTIONS}):? ",
        confirm=(
            rf"(?:{_START}|(?='))(?i:{_INTRODUCTIONS}):? "
            rf"{_TITLED}(?P<value>{NAME_IN_ANY_CASE})"
        ),
        before=22,
        opens_a_word=True,
        locate=_introduced,
    ),
    PiiRule(
        type="PERSON",
        trigger=rf"(?:[\n.!,] ?(?:i am|i'm)|call me|my (?:{_RELATIVES}),?) {NAME_TRIGGER}",
        confirm=(
            rf"{_START}(?i:(?<=(?:\A|[\n.!,]) ?)(?:i am|i'm)|call me|my (?:{_RELATIVES}),?) "
            rf"(?P<value>{NAME})"
        ),
        before=22,
        opens_a_word=True,
        locate=_familiar_name,
    ),
    PiiRule(
        type="PERSON",
        trigger=r"""[a-z\x80-\xff."] <[a-z0-9._+-]+@""",
        # The look-ahead only makes a miss quick; a stream would have to wait on it.
        confirm=rf"{_START}(?=[^<\n]{{2,60}}+<){_MAILBOX}",
        opening=_START + _MAILBOX,
        before=110,
        opens_a_word=True,
        locate=_before_mailbox,
    ),
)
