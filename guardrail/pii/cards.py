"""Payment card numbers: an issuer's range, one of its lengths, and the Luhn check."""

import regex

from guardrail.pii.rule import NON_DIGITS, NUMBER_END, NUMBER_START, PiiRule, Range, cued

_ISSUERS = {
    "Visa": r"4(?:\d{12}|\d{15}|\d{18})",
    "Mastercard": r"(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}",
    "American Express": r"3[47]\d{13}",
    "Diners Club": r"(?:30[0-59]|3[689]\d)\d{11,16}",
    "JCB": r"35\d{14,17}|(?:2131|1800)\d{11}",
    "Mir": r"220[0-5]\d{12,15}",
    "Discover, UnionPay, RuPay": r"6\d{15,18}|8[12]\d{14}",
    "Maestro": r"5[06-8]\d{14,17}|(?:5018|5020|5038|5893|6304|6759|676[1-3])\d{8,15}",
    "Troy": r"9792\d{12}",
}
_ISSUED = regex.compile("|".join(_ISSUERS.values()))
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")
_GAP = r"(?P<gap> {1,2}|[-.]| - )"
_GROUPED = (
    rf"[0-9]{{4}}{_GAP}"
    r"(?:[0-9]{6}(?P=gap)[0-9]{4,5}|[0-9]{4}(?P=gap)[0-9]{4}(?:(?P=gap)[0-9]{1,4}){0,2})"
)
_VALUE = rf"(?P<value>[0-9]{{12,19}}|{_GROUPED}){NUMBER_END}"
# As in blk_123 and hash=-123.
_NOT_AN_ID = r"(?<![0-9A-Za-z]_|[_=]-)"
_GROUP = regex.compile(r"[0-9]+")


def passes_luhn(digits: str) -> bool:
    data = digits.encode()
    return (sum(data[-1::-2]) + sum(data[-2::-2].translate(_DOUBLED)) - 48 * len(data)) % 10 == 0


def _issued_card(match: regex.Match[str]) -> Range | None:
    """The longest run of groups that is a card; the rest may be a security code or a year."""
    start, end = match.span("value")
    for group in reversed(list(_GROUP.finditer(match.string, start, end))):
        digits = NON_DIGITS.sub("", match.string[start : group.end()])
        if _ISSUED.fullmatch(digits) and passes_luhn(digits):
            return start, group.end()
    return None


def _named_card(match: regex.Match[str]) -> Range | None:
    """A mistyped card still gives most of the number away."""
    return _issued_card(match) or match.span("value")


RULES = (
    PiiRule(
        type="CREDIT_CARD",
        trigger=r"[^0-9][0-9]{4}(?:[0-9]{8}|[ .-]{1,3}[0-9]{4}(?:[0-9]{2}|[ .-]{1,3}[0-9]{2}))",
        # Only the first group is consumed: if it is a year, the card may start at the next.
        confirm=rf"(?=[2-9]|1800){NUMBER_START}{_NOT_AN_ID}(?={_VALUE})[0-9]{{4}}",
        before=16,
        locate=_issued_card,
    ),
    cued("CREDIT_CARD", "card|creditcard|cc|pan|visa|mastercard|amex", _VALUE, _named_card),
)
