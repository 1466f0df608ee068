"""E-mail addresses."""

import regex

from guardrail.detectors.pii.rule import PiiRule, Range

# Scripts that are written without spaces are left out: their words would run into the address.
_LETTER = r"0-9\p{Latin}\p{M}"
_OTHER_LETTER = r"\p{Cyrillic}\p{Greek}"
_LOCAL = rf"[{_LETTER}_][{_LETTER}._%+'-]{{0,255}}|[{_OTHER_LETTER}0-9._-]{{1,64}}"
_LABEL = rf"[{_LETTER}{_OTHER_LETTER}-]{{1,63}}"
_TOP_LEVEL = r"xn--[0-9a-z]{2,20}|[A-Za-z]{2,24}|\p{Cyrillic}{2,8}|\p{Greek}{2,4}"
_DOMAIN = rf"(?:{_LABEL}\.){{1,8}}(?P<top>{_TOP_LEVEL})"
# List archives write "ada [at] example [dot] com".
_SPELT_AT = r" ?[\[({](?i:at)[\])}] ?"
_SPELT_DOMAIN = rf"(?:{_LABEL}(?:\.| ?[\[({{](?i:dot)[\])}}] ?)){{1,8}}(?P<top>{_TOP_LEVEL})"
# As in logo@2x.png or getty@tty1.service.
_FILE_ENDINGS = frozenset(
    {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "socket", "slice"}
)
# What stands before the @ of a URL is a user and a password, and what follows is a host.
_IN_A_URL = regex.compile(
    r"""(?<=://(?:[^\s/:@"',;]{1,100}"""
    r"""|[^\s/:@"',;]{0,100}:(?![0-9]{1,5}[/?,;"'])[^\s"@]{0,128}(?:@[^\s"/]{0,64})?))"""
)
_MESSAGE_ID = regex.compile(r"(?i)(?:message-id|in-reply-to|references|msgid)[:=] ?<\Z")
_PYTHON_STRING = regex.compile(r"(?<![0-9A-Za-z])[bu]'")
_WHOLE = regex.compile(rf"<?(?P<local>{_LOCAL})@{_DOMAIN}>?")


def is_address(value: str) -> bool:
    """Whether `value` is one address that the rules here mask, and nothing more."""
    match = _WHOLE.fullmatch(value)
    return bool(match and _address(match))


def _address(match: regex.Match[str]) -> Range | None:
    text, local, start = match.string, match["local"], match.start("local")
    if match["top"].lower() in _FILE_ENDINGS or local == "git":
        return None
    if text[start - 1] == "<" and _MESSAGE_ID.search(text, max(start - 16, 0), start):
        return None
    if "://" in text[max(start - 250, 0) : start] and _IN_A_URL.match(text, match.start()):
        return None
    return start + 2 * bool(_PYTHON_STRING.match(text, start)), match.end()


RULES = (
    PiiRule(
        type="EMAIL",
        trigger=r"[^\s]@(?:[0-9-]*[a-z\x80-\xff][0-9a-z\x80-\xff-]*\.|[0-9-]+\.[a-z\x80-\xff])",
        # Starting at the @ and looking back keeps a long run of letters from being rescanned.
        confirm=rf"@(?<=(?P<local>{_LOCAL})@){_DOMAIN}",
        opening=rf"(?:{_LOCAL})@{_DOMAIN}",
        before=66,
        locate=_address,
    ),
    PiiRule(
        type="EMAIL",
        trigger=r"[\[({]at[\])}]",
        confirm=rf"{_SPELT_AT}(?<=(?P<local>{_LOCAL})(?<![.']){_SPELT_AT}){_SPELT_DOMAIN}",
        opening=rf"(?:{_LOCAL})(?<![.']){_SPELT_AT}{_SPELT_DOMAIN}",
        before=5,
        locate=_address,
    ),
)
