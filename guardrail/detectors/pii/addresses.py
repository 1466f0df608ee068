"""Street addresses: by their shape, and under a key or a label that names one."""

import regex

from guardrail.detectors.pii.cues import (
    JOIN,
    KEY_END_TRIGGER,
    KEY_START,
    LABEL_END,
    LABEL_END_TRIGGER,
)
from guardrail.detectors.pii.lexicon import FUNCTION_WORDS, PLACEHOLDERS, bare, word_set
from guardrail.detectors.pii.placeholders import MASK
from guardrail.detectors.pii.rule import CuedRule, PiiRule, Range
from guardrail.detectors.pii.street_words import ENDINGS, LEADING, LINKS, OTHER, PLAIN, UNITS

_START = r"(?<![\p{Lu}\p{Ll}0-9])"
_END = r"(?![\p{Lu}\p{Ll}0-9_]|[-.:/,][0-9])"
_NUMBER = r"[0-9]{1,5}+(?:[-/][0-9]{1,4}+)?[A-Za-z]?"
_FIRST_NUMBER = rf"(?<![0-9A-Za-z_$€£]|[0-9][-.:/,]){_NUMBER}"
_PROPER = r"\p{Lu}[\p{L}\p{M}'-]{0,15}+"
_ABBREVIATED = r"(?:(?:St|Mt|Ft|Dr|Jr|\p{Lu})\.)"
_ORDINAL = r"[0-9]{1,3}(?i:st|nd|rd|th)"
_LINK = rf"(?:(?:{LINKS}) |[dl]')"
_COMPASS = r"(?: (?:[NS][EW]?|[EW]|North|South|East|West)(?![\p{L}'-]))?"

_GAP = r"(?:,? ?\r?\n ?|, ?| )"
_UNIT = (
    rf"(?:(?i:{UNITS})\.? ?#?(?:[A-Z]?[0-9]{{1,5}}[A-Za-z]?|(?<= )[A-Z])|# ?[0-9]{{1,5}}[A-Z]?"
    rf"|{_ORDINAL} (?i:floor)){_END}"
)
_LETTERED_POSTCODE = r"[A-Z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}|[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9]"
_POSTCODE_BEFORE_TOWN = r"[0-9]{4} ?[A-Z]{2}|[0-9]{4,5}(?:-[0-9]{3})?|[0-9]{2,3}[ -][0-9]{2,3}"
_TOWN = rf"(?:St\. )?{_PROPER}(?: {_PROPER}){{0,2}}"
_LOCALITY = (
    rf"(?:{_GAP}(?:St\.|{_PROPER})){{1,5}}{_GAP}"
    rf"(?:[0-9]{{5,6}}(?:-[0-9]{{4}})?|(?<=[A-Z]{{2}} )[0-9]{{4}}|{_LETTERED_POSTCODE}){_END}"
    rf"|{_GAP}(?:{_LETTERED_POSTCODE}){_END}"
    rf"|{_GAP}(?:{_POSTCODE_BEFORE_TOWN}) {_PROPER}(?: (?:am|an der) {_PROPER})?"
    rf"|, {_TOWN}(?:, [A-Z]{{2}}{_END}|(?<!I)(?=[.\r\n\"]|\Z))"
)
# The dot of "St." is part of the address only if more of it follows.
_REST = (
    rf"(?:(?:(?<=\b\p{{L}}{{2,4}})\.)?{_GAP}{_UNIT}){{0,2}}(?:\.?(?=,)(?:{_LOCALITY})|{_LOCALITY})?"
)

_NOT_IN_STREET_NAMES = FUNCTION_WORDS | word_set("""
    a blocks days feet hours km lane metres meters mile miles min minute minutes year years
    disk flash gb hard tb
""")
_WORDS = regex.compile(r"\p{L}+")
_HOUSE_AND_STREET = regex.compile(
    rf"(?<![\w.:/-]){_NUMBER},? \p{{L}}{{2}}|\p{{L}}{{3}}\.?,? {_NUMBER}(?![\w.:/-])"
)


def _named_street(match: regex.Match[str]) -> Range | None:
    words = _WORDS.findall(match["street"])
    # "The" opens real names, but "2 down the road" and "5 Tips For The Road" have none.
    is_phrase = any(
        bare(word) in _NOT_IN_STREET_NAMES for word in words if word not in ("The", "A")
    )
    return None if is_phrase else match.span("value")


def _street_value(match: regex.Match[str]) -> Range | None:
    first = _WORDS.search(match["value"])
    is_code = match["value"].islower() and " " not in match["value"]
    return (
        match.span("value")
        if first and bare(first[0]) not in PLACEHOLDERS and not is_code
        else None
    )


def _address_value(match: regex.Match[str]) -> Range | None:
    """Machines have addresses too, so it takes a house number beside a word."""
    words = _WORDS.findall(match["value"])
    is_remark = any(word in FUNCTION_WORDS for word in words[:3])
    return (
        match.span("value") if _HOUSE_AND_STREET.search(match["value"]) and not is_remark else None
    )


def _both_cases(words: str) -> str:
    """Triggers ignore only ASCII case."""
    return "|".join([words, *(word.upper() for word in words.split("|") if not word.isascii())])


_MACHINES = (
    "ip|ipv4|ipv6|mac|mail|web|url|remote|local|peer|server|host|bind|listen|socket|net|network"
    "|memory|base|virtual|physical memory|wallet|contract|source|proxy|node|hardware|broadcast"
)
_ADDRESS_KEYS = "address|adresse|anschrift|direccion|indirizzo"
_STREET_KEYS = rf"street(?:{JOIN}(?:address|name))?|address{JOIN}line|strasse"
_POSTCODE_KEYS = rf"zip(?:{JOIN}code)?|post(?:al)?{JOIN}code|plz"
_ADDRESS_CUE = rf"{KEY_START}(?<!(?i:(?:{_MACHINES}|street){JOIN}))(?i:{_ADDRESS_KEYS})"
_STREET_CUE = rf"{KEY_START}(?<!(?:\p{{Lu}}\p{{L}}{{1,20}}|{MASK}) )(?i:{_STREET_KEYS})"
_POSTCODE_CUE = (
    rf"{KEY_START}(?<!\.)(?i:{_POSTCODE_KEYS})"
    r"|(?<=\.)(?i:post(?:al)?_?code|zip_?code|(?<=address\.)zip)"
)

_LINE_WORD = r"[\p{L}\p{M}0-9#][\p{L}\p{M}0-9'/-]{0,19}+(?![\w@=(]|[.:]\w|:)"
_FOLLOWING_WORD = rf"(?:(?<=\b\p{{L}}{{1,3}})\.)?,? {_LINE_WORD}"
_LINE = rf"(?P<value>{_LINE_WORD}(?:{_FOLLOWING_WORD}){{0,9}})"
_POSTCODE = (
    rf"(?P<value>(?i:{_LETTERED_POSTCODE})|[0-9]{{4}} ?[A-Z]{{2}}|[0-9]{{3}} [0-9]{{2}}"
    rf"|[0-9]{{2,5}}-[0-9]{{3,4}}|[0-9]{{4,6}}){_END}"
)
_LINE_NUMBER = r"(?:[ _]?[0-9])?"
_STREET_WORD_TRIGGER = r" [a-z0-9\x80-\xff.'-]+"
_OTHER_WITH_A_CAPITAL = "|".join(f"(?-i:{word[0].upper()}){word[1:]}" for word in OTHER.split("|"))

RULES = (
    PiiRule(
        type="ADDRESS",
        trigger=(
            rf"[0-9][a-z]?,?(?:{_STREET_WORD_TRIGGER}){{1,4}}"
            rf" (?:{PLAIN}|st|rd|{_OTHER_WITH_A_CAPITAL})[^a-z0-9]"
        ),
        confirm=(
            rf"(?P<value>(?:{_START}{_UNIT},? )?{_FIRST_NUMBER},? "
            rf"(?:(?P<street>(?:(?:{_ABBREVIATED}|{_PROPER}|{_ORDINAL}) ){{1,4}})"
            rf"(?=\p{{Lu}})(?i:{PLAIN}|{OTHER})"
            rf"|(?P<street>(?:(?:{_PROPER}|[a-z]{{2,16}}|{_ORDINAL}) ){{1,2}})"
            rf"(?:{PLAIN}|st|rd))"
            rf"{_END}{_COMPASS}{_REST})"
        ),
        before=120,
        opens_a_word=True,
        locate=_named_street,
    ),
    PiiRule(
        type="ADDRESS",
        trigger=rf"[0-9](?:[a-z]| bis)?,? (?:{_both_cases(LEADING)})\.? ",
        confirm=(
            rf"(?P<value>{_FIRST_NUMBER}(?: bis)?,? (?!via|place [A-Z]|av )(?i:{LEADING})\.? "
            rf"(?P<street>{_LINK}{{0,2}}{_PROPER}(?: {_LINK}{{0,2}}{_PROPER}){{0,2}}){_REST})"
        ),
        before=28,
        opens_a_word=True,
        locate=_named_street,
    ),
    PiiRule(
        type="ADDRESS",
        trigger=(
            rf"[^a-z0-9](?:{_both_cases(LEADING)})\.? "
            r"(?:[a-z\x80-\xff'-]+,? ){1,8}[0-9]"
        ),
        confirm=(
            rf"{_START}(?P<value>(?!via|place|av )(?i:{LEADING})\.? (?=[^0-9]{{1,60}}+[0-9])"
            rf"(?P<street>(?:{_LINK}{{0,2}}{_PROPER} )?{_LINK}{{0,2}}{_PROPER}"
            rf"(?: {_PROPER}){{0,2}})"
            rf"(?<=\p{{Ll}}|I),? {_NUMBER}{_END}{_REST})"
        ),
        before=72,
        opens_a_word=True,
        locate=_named_street,
    ),
    PiiRule(
        type="ADDRESS",
        trigger=rf"[a-z \x80-\xff-](?:{_both_cases(ENDINGS)})\.? +[0-9]",
        confirm=(
            rf"{_START}(?P<value>(?P<street>\p{{Lu}}[\p{{Lu}}\p{{Ll}}-]{{1,28}}? ?)(?i:{ENDINGS})"
            rf"(?<!Substr|[a-z]Str| str)\.? {_NUMBER}{_END}{_REST})"
        ),
        before=42,
        opens_a_word=True,
        locate=_named_street,
    ),
    PiiRule(
        type="ADDRESS",
        trigger=r"(?:o\.? ?box|office box|postfach|postbus|apartado) #?[0-9]",
        confirm=(
            rf"{_START}(?P<value>(?i:p\.? ?o\.? ?box|post office box|postfach|postbus|apartado)"
            rf" #?[0-9]{{1,6}}{_END}{_REST})"
        ),
        before=20,
        opens_a_word=True,
    ),
    PiiRule(
        type="ADDRESS",
        trigger=r"[afd]po,? a[aep] [0-9]",
        confirm=(
            rf"{_START}(?P<value>(?i:(?:(?:(?:psc|cmr|unit) [0-9]{{1,5}},? box [0-9]{{1,5}}"
            rf"|(?:uss|usns|usnv|uscgc)(?: [\p{{L}}'-]{{1,18}}){{1,2}}){_GAP})?"
            rf"[afd]po,? a[aep] [0-9]{{5}}(?:-[0-9]{{4}})?)){_END}"
        ),
        before=60,
        opens_a_word=True,
    ),
    CuedRule(
        type="ADDRESS",
        # Logs are full of "address: 10.0.0.1", which has no space in it.
        trigger=(
            rf"(?:{_ADDRESS_KEYS})(?:{KEY_END_TRIGGER}|{_LINE_NUMBER}(?:{LABEL_END_TRIGGER}| is)"
            r"""[>*\s"']*[a-z0-9\x80-\xff#][a-z0-9\x80-\xff'/-]*\.?,? )"""
        ),
        confirm=(
            rf"{_ADDRESS_CUE}{_LINE_NUMBER}(?:{LABEL_END}\s{{0,4}}+| is (?=[0-9\p{{Lu}}]))"
            rf"(?={_LINE_WORD}{_FOLLOWING_WORD})(?P<value>{_LINE_WORD}"
            rf"(?:(?!,? \p{{Ll}}(?<=\p{{Lu}}.{{0,24}})(?<! (?={_LINK}).)){_FOLLOWING_WORD}){{0,9}})"
        ),
        before=58,
        opens_a_word=True,
        locate=_address_value,
        cue=_ADDRESS_CUE,
        value=rf"(?P<value>{_LINE_WORD}(?:\.?{_GAP}{_LINE_WORD}){{0,15}})",
    ),
    CuedRule(
        type="ADDRESS",
        trigger=rf"(?:{_STREET_KEYS})(?:{KEY_END_TRIGGER}|{_LINE_NUMBER}{LABEL_END_TRIGGER})",
        confirm=rf"{_STREET_CUE}{_LINE_NUMBER}{LABEL_END}(?=[0-9\p{{Lu}}]|(?<=[\"'])){_LINE}",
        before=22,
        opens_a_word=True,
        locate=_street_value,
        cue=_STREET_CUE,
        value=_LINE,
    ),
    CuedRule(
        type="ADDRESS",
        trigger=(
            rf"(?:{_POSTCODE_KEYS})"
            rf"(?:{KEY_END_TRIGGER}|{LABEL_END_TRIGGER}| (?:is )?[a-z]{{0,2}}[0-9])"
        ),
        confirm=rf"(?:{_POSTCODE_CUE})(?:{LABEL_END}| (?:is )?){_POSTCODE}",
        before=20,
        opens_a_word=True,
        cue=_POSTCODE_CUE,
        value=_POSTCODE,
    ),
)
