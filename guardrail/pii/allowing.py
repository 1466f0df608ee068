"""Values that the policy leaves alone: exact ones, wildcards and network ranges."""

import fnmatch
import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress

from guardrail.pii.rule import digits_of

_NUMBER = re.compile(r"[0-9 ().+-]+")
_RANGE = re.compile(r"[0-9A-Fa-f]*[.:][0-9A-Fa-f.:]*/[0-9]+")


def comparable(value: str, pii_type: str = "") -> str:
    """One spelling for all the ways to write a value."""
    if pii_type == "IBAN":
        return "".join(filter(str.isalnum, value)).lower()
    if pii_type == "SECRET":
        return value
    is_number = pii_type != "IP_ADDRESS" and _NUMBER.fullmatch(value)
    return digits_of(value) if is_number else " ".join(value.lower().split())


def checked_entry(entry: str) -> str:
    if _RANGE.fullmatch(entry):
        try:
            ipaddress.ip_network(entry, strict=False)
        except ValueError:
            raise ValueError("not a valid network range, such as 10.0.0.0/8") from None
    return entry


class AllowList:
    def __init__(self, entries: Sequence[str]) -> None:
        self._networks = []
        for entry in entries:
            with suppress(ValueError):
                self._networks.append(ipaddress.ip_network(entry, strict=False))
        self._values = re.compile("|".join(fnmatch.translate(_squeezed(each)) for each in entries))

    def allows(self, value: str, pii_type: str) -> bool:
        if pii_type != "IP_ADDRESS":
            return bool(self._values.match(_squeezed(value)))
        with suppress(ValueError):
            address = ipaddress.ip_address(value.partition("/")[0])
            address = getattr(address, "ipv4_mapped", None) or address
            if any(address in network for network in self._networks):
                return True
        return "*" in self._values.pattern and bool(self._values.match(value.lower()))


def _squeezed(value: str) -> str:
    return comparable(value).replace(" ", "")
