"""US Social Security numbers."""

from guardrail.pii.rule import NOT_IN_A_ROW, NUMBER_END, NUMBER_START, ROW_ENDS, PiiRule, cued

# These areas, groups and serials are never issued.
_AREA, _GROUP, _SERIAL = r"(?!000|666|9)[0-9]{3}", r"(?!00)[0-9]{2}", r"(?!0000)[0-9]{4}"
_HYPHEN = r"-(?:\r?\n)?"
_HYPHENATED = rf"{_AREA}{_HYPHEN}{_GROUP}{_HYPHEN}{_SERIAL}"
_SPACED = rf"{NOT_IN_A_ROW}{_AREA}(?P<gap>[ .]){_GROUP}(?P=gap){_SERIAL}{ROW_ENDS}"
_ANY_GAP = r"(?: - |[ .+-])?"

RULES = (
    PiiRule(
        type="SSN",
        trigger=r"[0-9]{3}[ .-]\r?\n?[0-9]{2}[ .-]\r?\n?[0-9]{4}",
        confirm=rf"(?=[0-9]){NUMBER_START}(?P<value>{_HYPHENATED}|{_SPACED}){NUMBER_END}",
        before=15,
    ),
    cued(
        "SSN",
        "ssn|social[ _-]?security|itin",
        rf"(?P<value>[0-9]{{3}}{_ANY_GAP}[0-9]{{2}}{_ANY_GAP}[0-9]{{4}}){NUMBER_END}",
        acronyms="ss#",
        distant="[0-9]",
    ),
)
