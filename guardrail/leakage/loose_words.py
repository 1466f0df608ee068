"""What the inline rules pass among words: disguised addresses, bare secrets and distant cues."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import regex

from guardrail.detectors.pii.placeholders import is_placeholder
from guardrail.detectors.pii.rule import WORD_START
from guardrail.leakage.deadline import Deadline

_LOOK_BACK = 80
_AT = r" ?[\[({<] ?(?:at|@) ?[\])}>] ?| @ ?|@ |_at_|-at-"
_DOT = r" ?[\[({<] ?(?:dot|\.) ?[\])}>] ?| dot |_dot_|-dot-"
_ENDINGS = r"(?:com|org|net|edu|gov|io|co|uk|de|fr|es|it|nl|ca|au|in|br|me|info|eu|ch|example)"
_MAIL_HOSTS = r"(?:gmail|outlook|hotmail|yahoo|icloud|proton(?:mail)?|gmx|aol)"
_LOCAL = rf"(?<![\w.+-])(?P<local>[a-z0-9][\w.+-]{{0,40}}?(?:(?:{_DOT})[a-z0-9]{{1,20}}){{0,2}})"
_DISGUISED_EMAIL = regex.compile(
    # A plain "at" is common before a web site, so it needs a spelt dot or a mail provider.
    rf"(?i){_LOCAL}(?:{_AT}|(?: at |@)(?=[a-z0-9.-]{{2,40}}(?:{_DOT}))| at (?={_MAIL_HOSTS}\.))"
    rf"(?P<domain>(?:[a-z0-9-]{{2,40}}?(?:\.|{_DOT})){{1,3}}{_ENDINGS})\b"
)
_MAY_BE_DISGUISED = regex.compile(rf"(?i){_AT}|{_DOT}| at {_MAIL_HOSTS}")
_SPELT_DOT = regex.compile(f"(?i){_DOT}")
_NO_MAILBOX = regex.compile(r"(?i)us|me|it|is|are|look|online|available|found|site|website|work")
_DISGUISED_IP = regex.compile(rf"(?i)(?<![\w.])\d{{1,3}}(?:(?:\.|{_DOT})\d{{1,3}}){{3}}(?!\w|\.\d)")

_TOKEN = regex.compile(r"(?<![\w+/.%-])[\w+/-]{20,512}+={0,2}(?![\w+/-]|\.\w)", regex.ASCII)
_ID_PREFIX = regex.compile(
    r"(?:chatcmpl|cmpl|call|toolu|srvtoolu|mcptoolu|msg|msgbatch|resp|req|run|step|thread|asst|file"
    r"|batch|org|proj|user|gen|vs|fc|rs|evt|ch|pi|pm|cus|sub|in|price|prod|acct|txn|pk|sha\d+)[_-]"
)
_NAMES_NO_SECRET = regex.compile(
    rf"(?:{WORD_START}(?i:id|uid|uuid|cid|hash|digest|checksum|sha\d*|md5|etag|integrity|nonce"
    r"|signature|fingerprint|cursor|encrypted_content|public[ _]?key|obfuscation|tracestate"
    r"|(?:page|next|continuation)_?token|ssh-\w+|nistp\d+|h1)s?(?:-2)?(?: is)?|base64,)\W{0,5}\Z"
)
_PUBLIC_BLOCK = regex.compile(r"-----BEGIN (?:CERTIFICATE|PUBLIC KEY)-----[0-9A-Za-z+/=\s]*+")
_LONG_WORD = regex.compile(r"[A-Za-z][a-z]{3,}")
_IN_A_LINK = regex.compile(r"(?r)(?:/[^\s\"]*|[?&][\w.-]+=)\Z")
_PASSWORD_FLAG = regex.compile(
    r"(?:\b(?:mysql\w*|mariadb)\b[^\n]{0,80}? -p|\b(?:sshpass|docker login)\b[^\n]{0,80}? -p ?"
    r"|\bredis-cli\b[^\n]{0,80}? -a |\bcurl\b[^\n]{0,120}? (?:-u|--user) ?['\"]?[\w.@-]{1,40}:)"
    r"['\"]?(?P<value>[^\s'\"█$<-][^\s'\"█]{5,63})"
)
_NEAR_PASSWORD = regex.compile(
    r"(?i:\b(?:pass(?:word|phrase|code)|pwd?|log(?:ged)? ?in with|credentials|creds)\b)"
    r"(?:[ ,:]{1,2}[A-Za-z']{1,12}){0,8}?[ ,:/]{1,3}['\"`]?"
    r"(?P<value>(?=\S{0,40}[a-z])(?=\S{0,40}[0-9])(?=\S{0,40}[A-Z!#*])[\w!@#$%^&*+-]{8,40}+)"
    r"(?![=(/:]|\.\w)"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_BIRTH = r"\b(?:born|birth(?:day|date)?|dob|b-?day)\b"
_NEAR_BIRTH = regex.compile(
    # Only the nearest cue is followed up, or a run of them would each be.
    rf"(?i){_BIRTH}(?:(?!{_BIRTH})[^\n.█0-9]){{0,60}}?\b"
    rf"(?P<value>(?:{_DAY}(?: of)? {_MONTH}|{_MONTH} {_DAY}),? (?:19|20)\d\d"
    r"|\d\d?[-./ ]\d\d?[-./ ](?:19|20)\d\d|(?:19|20)\d\d[-./]\d\d?[-./]\d\d?)\b"
    # Two dates are a life that has ended, as an encyclopedia gives it.
    r"(?! ?- )"
)
_STREET_NAME = r"\p{Lu}[\p{L}'.-]{2,30}(?: \p{L}[\p{L}'.-]{0,30}){0,3}"
_HOUSE = rf"(?:\d{{1,5}} {_STREET_NAME}|{_STREET_NAME} \d{{1,4}}\b)"
_NEAR_HOME = regex.compile(
    r"\b(?i:(?:liv(?:es?|ed|ing)|resid(?:es?|ing)) (?:at|on)|address(?: is|:| to)"
    rf"|(?:deliver|ship)(?:ped|ed)?(?: it| them)? to)\s{{1,3}}(?P<value>{_HOUSE})"
)
_BEFORE_A_UNIT = regex.compile(
    rf"(?r)\b(?P<value>{_HOUSE})[,\s]{{1,4}}(?:Apt\.?|Apartment|Suite|Flat) #?\d"
)


def _near(cue: str) -> regex.Pattern[str]:
    code = r"(?=(?:[A-Z-]{0,4}[0-9]){6})[0-9A-Z][0-9A-Z-]{6,16}"
    return regex.compile(rf"\b(?i:{cue})\b[^\n█0-9]{{0,80}}?\b(?!\d{{4}}-\d\d-)(?P<value>{code})\b")


_CUED = (
    ("SECRET", _PASSWORD_FLAG),
    ("SECRET", _NEAR_PASSWORD),
    ("DATE_OF_BIRTH", _NEAR_BIRTH),
    ("ADDRESS", _NEAR_HOME),
    ("ADDRESS", _BEFORE_A_UNIT),
    ("PASSPORT", _near("passport")),
    ("DRIVER_LICENSE", _near("driv(?:er'?s?|ing) (?:licen[cs]e|permit)")),
)


def words(text: str, label: str, deadline: Deadline) -> Iterator[tuple[str, str]]:
    if _MAY_BE_DISGUISED.search(text):
        yield from deadline.within(_disguised(text))
    for pii_type, pattern in _CUED:
        for match in deadline.within(pattern.finditer(text)):
            if not is_placeholder(match["value"]):
                yield pii_type, match["value"]
    text = _PUBLIC_BLOCK.sub("", text)
    for match in deadline.within(_TOKEN.finditer(text)):
        if _is_random(match[0]) and not _ID_PREFIX.match(match[0]):
            before = text[max(match.start() - _LOOK_BACK, 0) : match.start()]
            context = before or label[-_LOOK_BACK:]
            if not _IN_A_LINK.search(before) and not _NAMES_NO_SECRET.search(context):
                yield "SECRET", match[0]


def _disguised(text: str) -> Iterator[tuple[str, str]]:
    for match in _DISGUISED_EMAIL.finditer(text):
        if not _NO_MAILBOX.fullmatch(match["local"]):
            yield "EMAIL", _SPELT_DOT.sub(".", f"{match['local']}@{match['domain']}")
    for match in _DISGUISED_IP.finditer(text):
        if (plain := _SPELT_DOT.sub(".", match[0])) != match[0]:
            with suppress(ValueError):
                yield "IP_ADDRESS", str(ipaddress.ip_address(plain))


def _is_random(token: str) -> bool:
    """Random text mixes both cases with digits, switches between them often, and spells little."""
    kinds = [(char.isdigit(), char.isupper()) for char in token if char.isalnum()]
    return (
        len(set(kinds)) == 3
        and len(kinds) >= 0.88 * len(token)
        and sum(one != other for one, other in pairwise(kinds)) >= 0.45 * len(kinds)
        and sum(map(len, _LONG_WORD.findall(token))) < 0.55 * len(token)
    )
