"""Numbers, amounts and dates, compared by value: €53bn is 53 billion euros, and about 33 miles
is 53 km."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardrail.claims.language.units import (
    CURRENCIES,
    MONEY_SCALES,
    MONTHS,
    NUMBER_WORDS,
    ORDINALS,
    SCALES,
    UNITS,
)


def _any(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b(?![.,:]\d{2,3}\b)"
_YEAR = r"(?P<year>[12][0-9]{3})\b"
_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"\b{_YEAR}[-/](?P<month>0[1-9]|1[0-2])[-/](?P<day>[0-3][0-9])(?!\d)",
        rf"\b{_DAY} (?:of )?(?P<month>(?!(?-i:may)){_MONTH})(?:\.?,? {_YEAR})?",
        rf"\b(?P<month>{_MONTH})\.? {_DAY}(?:,? ?{_YEAR})?",
        rf"\b(?P<month>{_MONTH})\.?,? (?:of )?{_YEAR}",
        rf"(?:(?<=\bin )|(?<=\bsince )|(?<=\buntil )|(?<=\blast ))(?P<month>{_MONTH})",
    )
]
_DAYS = re.compile(rf"\b({_MONTH})\.? (\d\d?) ?- ?(\d\d?)\b((?:, \d{{4}})?)")
_ONES = _any(word for word, number in (NUMBER_WORDS | ORDINALS).items() if 0 < number < 10)
_NUMBER = re.compile(
    rf"""(?:(?P<currency>(?:\bus)?[$€£¥₹]|\b(?:usd|eur|gbp|jpy|inr))\ ?|(?<![\w.])(?<![a-z]-(?=\d)))
    (?:(?P<minus>(?<![^\s(])(?<!\d\ )-|\bminus\ )?
       (?P<digits>(?:[0-9]{{1,3}}(?:,[0-9]{{3}}){{1,6}}|[0-9]{{1,30}})
                  (?:\.[0-9]{{1,20}})?|\.[0-9]{{1,20}})
       (?P<ending>st|nd|rd|th|'?s(?<=0s))?
      |(?P<word>{_any({*NUMBER_WORDS, *ORDINALS})}|an?(?=\ (?:{_any(SCALES)})\b))
       (?:(?<=ty)[-\ ](?P<ones>{_ONES}))?\b)
    (?:[-\ ]?(?P<scale>{_any(SCALES)})\b|(?P<letter>[kmbt])\b)?
    (?:[-\ ]?(?P<unit>{_any(UNITS)})s?(?![a-z]))?""",
    re.I | re.X,
)
_QUALIFIER = re.compile(
    r"\b(?:(?P<floor>(?<!no )more than|over|above|at least|exceed\w*|upwards of|greater than|after)"
    r"|(?P<ceiling>(?:less|fewer|no more) than|under|below|at most|before)"
    r"|(?P<about>about|around|approximately|roughly|nearly|almost|some|close to|estimated)) $",
    re.I,
)
_FRACTIONS = {"half": 50, "third": 100 / 3, "quarter": 25, "fifth": 20}
_FRACTION = re.compile(rf"\b(?:(two|three)[- ]|one[- ]|a |(?=half))({_any(_FRACTIONS)})s?\b", re.I)
_REFERENCE = re.compile(r"\[\d{1,3}(?:[,-] ?\d{1,3})*\]|https?://\S+|\b[Pp]assages? \d\b")
_ROUGHLY = 0.1


class Figure(NamedTuple):
    """A figure is a number in a text, with its dimension and how far it may have been rounded."""

    text: str
    # "date", "count" for a bare number, or what its unit measures.
    dimension: str
    value: float = 0
    # The number as written, without its unit.
    written: float = 0
    # Half of the last digit: how far the value may have been rounded.
    rounding: float = 0
    qualifier: str = ""
    # Year, month and day; 0 for what isn't said.
    date: tuple[int, int, int] = (0, 0, 0)
    # "One", "second" and "half" are often no figures, and "three" may count a list.
    is_loose: bool = False

    def follows_from(self, other: "Figure") -> bool:
        if any(self.date) and any(other.date):
            return self._date_follows_from(other.date)
        if self.dimension == other.dimension:
            return self._admits(other.value, other.rounding if self.size != other.size else 0)
        if self.dimension == "count" and other.date[0] and not other.date[1]:
            # 1200 looks like a year, and may be a number of things.
            return self._admits(other.value, 0)
        dimensions = {self.dimension, other.dimension}
        if dimensions == {"celsius", "fahrenheit"}:
            celsius, fahrenheit = sorted((self, other), key=lambda figure: figure.dimension)
            return abs(celsius.value * 1.8 + 32 - fahrenheit.value) <= 1 + abs(celsius.value) / 25
        if dimensions == {"GBP", "mass"}:
            return self.written == other.written and "pound" in self.text + other.text
        # A unit is often said once for several numbers. A bound means nothing without it.
        is_near = abs(self.written - other.written) * self.size <= self._tolerance
        return "count" in dimensions and is_near and bool(self.written)

    def rivals(self, other: "Figure") -> bool:
        """Whether `other` could be the right value for this one."""
        if self.dimension == other.dimension == "date":
            return any(0 != a != b != 0 for a, b in zip(self.date, other.date, strict=True))
        is_comparable = self.dimension == other.dimension or self.written == other.written
        return is_comparable and not other.is_loose and not self.follows_from(other)

    @property
    def size(self) -> float:
        return self.value / self.written if self.written else 1

    @property
    def _tolerance(self) -> float:
        return max(self.rounding, abs(self.value) * (_ROUGHLY if self.qualifier else 1e-9))

    def _admits(self, value: float, rounding: float) -> bool:
        if self.qualifier == "floor":
            return value >= self.value
        if self.qualifier == "ceiling":
            return value <= self.value
        return abs(value - self.value) <= max(self._tolerance, min(rounding, abs(value) / 50))

    def _date_follows_from(self, date: tuple[int, int, int]) -> bool:
        (year, month, day), (their_year, their_month, their_day) = self.date, date
        if year and their_year and not month:
            return (
                self._admits(their_year, 0)
                if self.qualifier in ("floor", "ceiling")
                else (year <= their_year <= year + 2 * self.rounding)
            )
        # News names the day, and leaves the year to its dateline.
        is_same_year = year == their_year or not (year and their_year)
        return is_same_year and bool(month) and month == their_month and day in (0, their_day)


def figures(text: str) -> list[Figure]:
    """`text` is `plain`."""
    text = _DAYS.sub(r"\1 \2\4 to \1 \3\4", _REFERENCE.sub(" ", text))
    found: list[Figure] = []
    for pattern in _DATES:
        found += map(_date, pattern.finditer(text))
        text = pattern.sub(" ; ", text)
    for match in _FRACTION.finditer(text):
        share = NUMBER_WORDS[(match[1] or "one").lower()] * _FRACTIONS[match[2].lower()]
        found.append(Figure(match[0], "percent", share, share, 2, is_loose=True))
    return [*found, *_numbers(text)]


def years(text: str) -> list[int]:
    return [figure.date[0] for figure in figures(text) if figure.date[0]]


def _date(match: re.Match[str]) -> Figure:
    parts = match.groupdict()
    name = parts["month"].casefold()[:3]
    month = int(name) if name.isdigit() else MONTHS.index(name) + 1
    year, day = int(parts.get("year") or 0), int(parts.get("day") or 0)
    return Figure(match[0], "date", year, year, date=(year, month, day))


def _numbers(text: str) -> Iterator[Figure]:
    matches = list(_NUMBER.finditer(text))
    for number, match in enumerate(matches):
        before = _QUALIFIER.search(text, max(0, match.start() - 16), match.start())
        qualifier = (before.lastgroup or "") if before else ""
        # In "2 to 3 million" and "5-10 mg", the first number borrows from the second.
        following = matches[number + 1] if number + 1 < len(matches) else match
        is_range = text[match.end() : following.start()] in ("-", " - ", " to ", " and ")
        is_bare = not (match["scale"] or match["unit"] or match["letter"] or _is_year(match))
        yield _number(match, following if is_range and is_bare else match, qualifier)


def _is_year(match: re.Match[str]) -> bool:
    digits = match["digits"] or ""
    is_bare = not any(match[part] for part in ("currency", "scale", "letter", "unit", "minus"))
    return is_bare and len(digits) == 4 and digits.isdigit() and 1000 < int(digits) <= 2100


def _number(match: re.Match[str], measure: re.Match[str], qualifier: str) -> Figure:
    def part(source: re.Match[str], name: str) -> str:
        return (source[name] or "").lower()

    digits = part(match, "digits").replace(",", "")
    if _is_year(match):
        year, span = int(digits), 0.0
        if part(match, "ending").endswith("s"):
            span = 4.5 if year % 100 else 49.5
        return Figure(match[0], "date", year, year, span, qualifier, (year, 0, 0))
    named = NUMBER_WORDS | ORDINALS
    value = float(digits or named.get(part(match, "word"), 1) + named.get(part(match, "ones"), 0))
    value *= -1 if match["minus"] else 1
    letter = part(measure, "letter")
    unit = part(match, "currency") or part(measure, "unit") or letter * (letter == "m")
    dimension, size = UNITS.get(unit, ("count", 1))
    scale = SCALES.get(part(measure, "scale"), 1)
    if letter and (dimension in CURRENCIES or letter == "k"):
        scale = MONEY_SCALES[letter]
    elif letter == "m" and not measure["unit"]:
        # 5m: metres, or million. It is compared as a million only with a bare number.
        return Figure(match[0], dimension, value, value * 1e6, 0.5, qualifier)
    last_digit = 10.0 ** -len(digits.partition(".")[2])
    is_exact = dimension == "count" and scale == 1 and "." not in digits
    rounding = 0 if is_exact else min(last_digit / 2, abs(value) / 20) * scale * size
    is_loose = (
        not digits
        and dimension == "count"
        and (value * scale < 4 or match["word"].lower() in ORDINALS)
    )
    written = value * scale
    return Figure(
        match[0], dimension, written * size, written, rounding, qualifier, is_loose=is_loose
    )
