"""US Social Security numbers."""

from guardrail.pii.rule import NUMBER_END, NUMBER_START, PiiRule, cued

# These areas, groups and serials are never issued.
_AREA, _GROUP, _SERIAL = r"(?!000|666|9)[0-9]{3}", r"(?!00)[0-9]{2}", r"(?!0000)[0-9]{4}"
_HYPHENATED = rf"{_AREA}-{_GROUP}-{_SERIAL}"
# In a row of other numbers, three with spaces between them are just columns.
_SPACED = rf"(?<![0-9\"] ){_AREA}(?P<gap>[ .]){_GROUP}(?P=gap){_SERIAL}(?! [0-9])"

RULES = (
    PiiRule(
        type="SSN",
        trigger=r"[0-9]{3}[ .-][0-9]{2}[ .-][0-9]{4}",
        confirm=rf"{NUMBER_START}(?P<value>{_HYPHENATED}|{_SPACED}){NUMBER_END}",
        before=11,
    ),
    cued(
        "SSN",
        "ssn|social[ _-]?security",
        rf"(?P<value>[0-9]{{3}}[ .-]?[0-9]{{2}}[ .-]?[0-9]{{4}}){NUMBER_END}",
    ),
)
