"""Numbers that the inline rules pass: without a cue, oddly separated, or spelt in words."""

from collections.abc import Iterator

import phonenumbers
import regex
from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.us import ssn

from guardrail.detectors.pii.rule import WORD_START, digits_of
from guardrail.leakage.deadline import Deadline

_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGITS = {"oh": "0", **{word: str(digit) for digit, word in enumerate(_DIGIT_WORDS)}}
_DIGIT_WORD = "|".join(_DIGITS)
_SPELT = regex.compile(rf"(?i)\b(?:{_DIGIT_WORD})(?:[ ,-]{{1,3}}(?:{_DIGIT_WORD})\b){{8,18}}")
# A whole run of digits and separators, that is no part of a longer word or id.
_RUN = regex.compile(
    r"(?<![0-9A-Za-z_]|\w[-./]|[_=]-)\+?\(?[0-9]++(?:[ ()./_*|~·•,-]{1,3}+[0-9]++)*+"
    r"(?:(?![A-Za-z_]|[-:][0-9A-Za-z])|(?=x[0-9])|(*SKIP)(*FAIL))"
)
_GROUP = regex.compile("[0-9]+")
_MAJOR_CARD = regex.compile(r"(?:4\d{3}|5[1-5]\d\d|2[3-6]\d\d|6011|65\d\d)\d{12}|3[47]\d{13}")
# One in ten of these passes any checksum, and no person types a card there.
_MACHINE_MADE = regex.compile(
    rf"{WORD_START}(?i:trace|span|ts|time|timestamp|nanos?|ns|epoch|size|bytes|offset|seq|nonce"
    r"|seed|hash|checksum|crc|imei|uid|id|tracking|isbn|sku|barcode|serial|version)"
    r"(?i:s|[ _]?(?:number|no))?(?: is)?\W{0,4}\Z"
)
_ABOUT_A_PHONE = regex.compile(
    rf"{WORD_START}(?i:(?:tele|cell)?phone|tel|mobile|cell|fax|call(?:ed|ing|back)?|ring|dial|text"
    r"|sms|whatsapp|signal me|msisdn|reach(?:ed)?|contact|(?:my|his|her|new) number"
    r"|ruf\w*|appel\w*|ll[aá]ma\w*)(?![a-z])[^0-9\n]{0,30}\Z"
)
_A_REFERENCE = regex.compile(rf"{WORD_START}(?i:order|invoice|ticket)\W{{0,4}}\Z")
_ABOUT_AN_SSN = regex.compile(rf"{WORD_START}(?i:ssn|social|ss#|taxpayer)[^0-9\n]{{0,60}}\Z")
_REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "IN", "AU", "BR", "JP", "CN", "MX")
_NATIONAL_LAYOUT = regex.compile(r"\(?0[1-9][0-9]{0,3}\)?(?:[ /-]{1,3}[0-9]{2,8}){1,4}")
_DATE = regex.compile(r"\d\d?([-./])\d\d?\1\d{2,4}\b|\d{4}([-./])\d\d?\2\d\d?\b")
_IBAN = regex.compile(r"(?<![0-9A-Za-z])[A-Za-z]{2}[ .-]?[0-9]{2}(?=(?:[ ./_-]{0,2}\w){11})")
_IBAN_REST = regex.compile(r"(?:[ ./_-]{0,2}[0-9A-Za-z]){11,30}")
_WORD_END = regex.compile(r"(?<=[0-9A-Za-z])(?![0-9A-Za-z])")
_LOOK_BACK = 80


def numbers(text: str, label: str, deadline: Deadline) -> Iterator[tuple[str, str]]:
    for match in deadline.within(_SPELT.finditer(text)):
        # Few other numbers are read out digit by digit, so that is a cue in itself.
        digits, before = (
            _in_figures(match),
            text[max(match.start() - _LOOK_BACK, 0) : match.start()],
        )
        if pii_type := _type_of(digits, before) or _type_of(digits, "phone "):
            yield pii_type, digits
    for match in deadline.within(_RUN.finditer(text)):
        if 9 <= len(match[0]) <= 60:
            before = text[max(match.start() - _LOOK_BACK, 0) : match.start()]
            if pii_type := _type_of(match[0], before or label[-_LOOK_BACK:]):
                yield pii_type, match[0] if pii_type == "PHONE" else digits_of(match[0])
    for match in deadline.within(_IBAN.finditer(text)):
        if rest := _IBAN_REST.match(text, match.end()):
            for end in _WORD_END.finditer(text, match.end() + 11, rest.end() + 1):
                if _is_iban(value := "".join(filter(str.isalnum, text[match.start() : end.end()]))):
                    yield "IBAN", value


def _in_figures(spelt: regex.Match[str]) -> str:
    return "".join(_DIGITS.get(word, "") for word in regex.findall(r"\w+", spelt[0].lower()))


def _is_iban(value: str) -> bool:
    return len(digits_of(value)) >= 10 and bool(iban.is_valid(value, check_country=False))


def _type_of(run: str, before: str) -> str | None:
    sizes = tuple(map(len, _GROUP.findall(run)))
    digits, gaps = digits_of(run), set(_GROUP.split(run)[1:-1])
    if len(digits) < 9 or _MACHINE_MADE.search(before):
        return None
    # Uneven groups are a decimal or a row of figures.
    is_even = len(gaps) <= 1 and (len(set(sizes)) == 1 or sizes == (4, 6, 5)) and sizes != (8, 8)
    if is_even and _MAJOR_CARD.fullmatch(digits) and luhn.is_valid(digits):
        return "CREDIT_CARD"
    is_ssn_layout = sizes == (3, 2, 4) and len(gaps) == 1 and gaps.isdisjoint({" ", ",", ", "})
    if (is_ssn_layout or _ABOUT_AN_SSN.search(before)) and ssn.is_valid(digits):
        return "SSN"
    if sizes == (3, 3, 3, 2) and "," not in run and cpf.is_valid(digits):
        return "NATIONAL_ID"
    if len(digits) <= 15 and not _DATE.match(run) and _is_phone(run, sizes, before):
        return "PHONE"
    return None


def _is_phone(run: str, sizes: tuple[int, ...], before: str) -> bool:
    if "," in run or ("." in run and len(sizes) == 2) or _A_REFERENCE.search(before):
        return False
    if _ABOUT_A_PHONE.search(before):
        return _can_be_dialled(run, _REGIONS)
    if run.startswith("+") or (run.startswith("00") and len(sizes) > 2):
        return _can_be_dialled(run, ("GB",))
    if sizes in ((3, 3, 4), (1, 3, 3, 4)):
        return _can_be_dialled(run, ("US",))
    # German numbers vary so much in length that nearly any digits are one.
    regions = ("GB", "FR", "NL", "AU", "JP", *(("DE",) if run.startswith("01") else ()))
    return (
        bool(_NATIONAL_LAYOUT.fullmatch(run))
        and 9 < sum(sizes) < 13
        and _can_be_dialled(run, regions)
    )


def _can_be_dialled(run: str, regions: tuple[str, ...]) -> bool:
    number = "+" * run.startswith("+") + digits_of(run)
    for region in regions:
        try:
            if phonenumbers.is_valid_number(phonenumbers.parse(number, region)):
                return True
        except phonenumbers.NumberParseException:
            continue
    return False
