"""IPv4 and IPv6 addresses, with a prefix length or a zone if they have one."""

import regex

from guardrail.detectors.pii.ipv4 import addresses
from guardrail.detectors.pii.rule import PiiRule, Range, key_ending_in, not_after
from guardrail.detectors.text.signals import Signal

_OCTET = r"(?:1[0-9][0-9]|25[0-5]|2[0-4][0-9]|0?[0-9][0-9]?)"
_V4 = rf"{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}"
_VERSIONS = "version|upgraded to|ver|rv|release|build|firmware|assembly|section|oid"
# As in Chrome/120.0.0.0. Java and proxies write host/10.0.0.1 and DIRECT/10.0.0.1.
_NO_PRODUCT = (
    r"(?<!(?<![0-9A-Za-z/-])(?:[A-Z][a-z][A-Za-z]{0,20}|curl|nginx|okhttp|zlib|OPR|CrOS)/|~|==)"
)
# As in opencv-python-4.8.0.76.
_NO_PACKAGE = r"(?<![a-z]{3}-(?=[0-9]\.))"
_HEX = "[0-9A-Fa-f]"
_HEXTETS = rf"{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{0,6}}"
_V6 = (
    rf"(?:{_HEX}{{1,4}}:){{6}}(?:{_V4}|{_HEX}{{1,4}}:{_HEX}{{1,4}})"
    rf"|(?:{_HEXTETS})?::(?:(?:{_HEX}{{1,4}}:){{0,5}}{_V4}|{_HEXTETS})?"
)
_V6_SUFFIX = (
    r"(?:%[0-9A-Za-z]{1,15})?(?P<prefix>/(?:12[0-8]|1[01][0-9]|[0-9]{1,2})(?![0-9A-Za-z]))?"
)
# Without a long group, it is a slice such as [1::2], a MAC address or a fingerprint.
_LONG_GROUP = regex.compile(rf"(?={_HEX}*[0-9]){_HEX}{{3}}|ffff|\A(?:::|(?:0:){{7}})1\Z|\.")
_PADDED_OCTET = regex.compile(r"[:.]0[0-9]+(?:\.|\Z)")


class _Version4Rule(PiiRule):
    """A kernel reads the address, and `confirm` is only about the words before it."""

    def find(self, text: str, hits: list[int]) -> list[Range]:
        return addresses(text, hits, self.compiled)


def _version_6(match: regex.Match[str]) -> Range | None:
    address = match["address"]
    if not _LONG_GROUP.search(address) and not (address == "::" and match["prefix"]):
        return None
    head, gap, tail = address.partition("::")
    groups = address.count(":") - 2 + bool(head) + bool(tail) + ("." in address)
    if (gap and groups > 7) or ("." in address and _PADDED_OCTET.search(address)):
        return None
    return match.span()


RULES = (
    _Version4Rule(
        type="IP_ADDRESS",
        signal=Signal.FOUR_DOTTED_NUMBERS,
        confirm=_NO_PRODUCT + not_after(_VERSIONS) + _NO_PACKAGE,
        before=0,
        opens_a_word=True,
        # A stream waits for whatever may follow: a port, a prefix length, or more numbers.
        opening=rf"{_V4}(?:\.[0-9]{{1,5}}+ ?|/[0-9]{{1,2}}+\.?)?",
        unless_key=key_ending_in(_VERSIONS),
    ),
    PiiRule(
        type="IP_ADDRESS",
        trigger=r"[0-9][a-f:]*::|::[a-f:/]*[0-9]",
        signal=Signal.SIX_COLONS,
        confirm=(
            rf"(?={_HEX}{{0,4}}:)(?=[A-Fa-f:]{{0,24}}[0-9]|::/[0-9])"
            rf"(?<![0-9A-Za-z]|\w\[(?=:)|(?<![A-Za-z]){_HEX}{{0,4}}:(?<!(?i:ipv6):))"
            rf"(?P<address>{_V6})(?<=[0-9][A-Fa-f:]*|::(?=/))(?![0-9A-Za-z]|::|\.[0-9]){_V6_SUFFIX}"
        ),
        before=38,
        locate=_version_6,
    ),
)
