"""Phone numbers: international, North American, and any that the text calls a phone."""

from functools import cache

import regex

from guardrail.pii.rule import NON_DIGITS, NUMBER_END, NUMBER_START, PiiRule, Range, cued

_EXTENSION = r"(?:(?i:x| ?ext\.? ?)[0-9]{1,6})?"
_GROUPS = r"[0-9]{1,15}+(?:(?:[ .-]|[ .-]?\(|\)[ .-]?)[0-9]{1,12}+){0,7}"
_SEVEN_DIGITS = r"[0-9](?:[ ().-]{0,2}[0-9]){6}"
_GROUP = regex.compile(r"[0-9]+")
_DATE = regex.compile(r"(?:19|20)\d\d([-.])[01]\d\1[0-3]\d(?!\d)|\d\d?([-.])\d\d?\2(?:19|20)\d\d\b")
_IPV4 = regex.compile(r"\d{1,3}(?:\.\d{1,3}){3}(?![\d.])")
_DECIMAL = regex.compile(r"\d{1,3}\.\d+\Z")
_NORTH_AMERICAN = (
    r"(?:(?:\+|00)?1[ .-]?)?"
    r"(?:\([0-9]{3}\)[ .-]?[0-9]{3}[ .-]?|[0-9]{3}-[0-9]{3}-|[0-9]{3}\.[0-9]{3}\."
    r"|(?<![0-9\"] )[2-9][0-9]{2} [2-9][0-9]{2}[ -](?![0-9]{4} [0-9]))[0-9]{4}"
)


@cache
def _national_lengths(country_code: int) -> frozenset[int]:
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

    lengths: set[int] = set()
    for region in COUNTRY_CODE_TO_REGION_CODE.get(country_code, ()):
        metadata = PhoneMetadata.metadata_for_region_or_calling_code(country_code, region)
        if metadata and metadata.general_desc:
            lengths.update(metadata.general_desc.possible_length)
    return frozenset(lengths)


def _is_dialable(digits: str) -> bool:
    if len(digits) < 7 or digits[0] == "0":
        return False
    for size in (1, 2, 3):
        if lengths := _national_lengths(int(digits[:size])):
            national = digits[size:]
            # People keep the trunk prefix, as in +44 (0)20.
            return len(national) in lengths or len(national.removeprefix("0")) in lengths
    return False


def _international(match: regex.Match[str]) -> Range | None:
    """The longest run of groups that has one of its country's lengths."""
    text, (start, end) = match.string, match.span("number")
    # "+37.7749295" is a coordinate, but registrars write phones as "+1.4155550142".
    if _DECIMAL.match(match["number"]) and end - start < 12:
        return None
    for group in reversed(list(_GROUP.finditer(text, start, end))):
        if _is_dialable(NON_DIGITS.sub("", text[start : group.end()])):
            return match.start(), match.end() if group.end() == end else group.end()
    return None


def _named(match: regex.Match[str]) -> Range | None:
    number = match["number"]
    if _DATE.match(number) or _IPV4.match(number) or _DECIMAL.match(number):
        return None
    return match.span("value") if 7 <= len(NON_DIGITS.sub("", number)) <= 15 else None


RULES = (
    PiiRule(
        type="PHONE",
        trigger=rf"\+[ (]?{_SEVEN_DIGITS}",
        confirm=(
            rf"(?:\((?=\+[0-9]{{1,4}}\)))?(?<![0-9A-Za-z+/])\+[ (]?(?={_SEVEN_DIGITS})"
            rf"(?P<number>{_GROUPS}){_EXTENSION}(?![0-9A-Za-z])"
        ),
        before=22,
        locate=_international,
    ),
    PiiRule(
        type="PHONE",
        trigger=r"[0-9]{3}(?:\)[ .-]?[0-9]{3}[ .-]?|[ .-][0-9]{3}[ .-])[0-9]{4}",
        confirm=rf"{NUMBER_START}(?P<value>{_NORTH_AMERICAN}{_EXTENSION}){NUMBER_END}",
        before=20,
    ),
    cued(
        "PHONE",
        "phone|telephone|cellphone|tel|mobile|cell|fax|call|whatsapp|msisdn",
        rf"(?P<value>\+?\(?(?P<number>{_GROUPS}){_EXTENSION}){NUMBER_END}",
        _named,
    ),
)
