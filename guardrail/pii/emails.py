"""E-mail addresses."""

import regex

from guardrail.pii.rule import PiiRule, Range

# Scripts that are written without spaces are left out: their words would run into the address.
_LETTER = r"0-9\p{Latin}\p{M}"
_LOCAL = rf"[{_LETTER}_][{_LETTER}._%+'-]{{0,255}}|[\p{{Cyrillic}}\p{{Greek}}0-9._-]{{1,64}}"
_LABEL = rf"[{_LETTER}\p{{Cyrillic}}\p{{Greek}}-]{{1,63}}"
_TOP_LEVEL = r"xn--[0-9a-z]{2,20}|[A-Za-z]{2,24}|\p{Cyrillic}{2,8}|\p{Greek}{2,4}"
# As in logo@2x.png or getty@tty1.service.
_FILE_ENDINGS = frozenset(
    {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "socket", "slice"}
)


def _address(match: regex.Match[str]) -> Range | None:
    if match["top"].lower() in _FILE_ENDINGS:
        return None
    start = match.start("local")
    # The u and b of Python's u'...' and b'...' are not an O' or a d'.
    if match["local"][:2] in ("u'", "b'") and match.string[match.end() : match.end() + 1] == "'":
        start += 2
    return start, match.end()


RULES = (
    PiiRule(
        type="EMAIL",
        trigger=r"[^\s]@[^\s]",
        # Starting at the @ and looking back keeps a long run of letters from being rescanned.
        confirm=rf"@(?<=(?P<local>{_LOCAL})@)(?:{_LABEL}\.){{1,8}}(?P<top>{_TOP_LEVEL})",
        before=2,
        locate=_address,
    ),
)
