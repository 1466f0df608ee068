"""What replaces a finding."""

import hmac
import re
from collections import Counter
from collections.abc import Iterable

from guardrail.detectors.pii.allowing import comparable
from guardrail.detectors.pii.rule import PiiFinding
from guardrail.detectors.text.folding import fold
from guardrail.payloads import decoding
from guardrail.policy import Policy

# The type of a field that the policy always masks, and the mask of a stripped image or file.
REDACTED = "REDACTED"
NO_MEDIA = "[MEDIA]"

# Showing four characters of less than this would give most of it away.
_SHORTEST_PARTIAL = 8
_SHORTEST_PARTIAL_SECRET = 20
# Pseudonyms are spelt in letters, so that none is ever taken for a number.
_HEX_AS_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")
_NUMBERED = re.compile(r"\[[A-Z][A-Z_]+_[0-9]{1,6}\]")
_JSON_KEY_BEFORE = re.compile(r'(\\*") ?: ?\Z')


def keyed_digest(secret: str, data: bytes) -> str:
    return hmac.digest(decoding.encode(secret), data, "sha256").hex()


def tenant_pseudonym(secret: str, tenant: bytes) -> str:
    return keyed_digest(secret, b"tenant/" + tenant)[:16]


def needs_secret(policy: Policy) -> bool:
    return "pseudonym" in policy.pii.replace.values()


def check_secret(policy: Policy, secret: str | None) -> None:
    if not secret and needs_secret(policy):
        raise ValueError("this policy replaces values with pseudonyms, which need a secret")


class Masks:
    """It makes the masks of one payload or stream, and remembers the numbers it has given out."""

    __slots__ = ("_counts", "_numbered", "_secret", "_styles", "_taken", "placeholders")

    def __init__(self, policy: Policy, secret: str | None, source: str = "") -> None:
        self._styles: dict[str, str] = policy.pii.replace  # type: ignore[assignment]
        self._secret = secret or ""
        self.placeholders: dict[str, str] = {}
        if self._styles:
            self._numbered: dict[tuple[str, str], str] = {}
            self._counts: Counter[str] = Counter()
            self._taken: set[str] = set()
            self.avoid(source)

    def avoid(self, text: str) -> None:
        """Give out no placeholder that `text` already holds, or a reply could not be restored."""
        if "numbered" in self._styles.values():
            self._taken.update(_NUMBERED.findall(text))

    def mask(self, text: str, start: int, end: int, pii_type: str) -> str:
        """The mask for a range of `text`."""
        style = self._styles.get(pii_type)
        mask = self._styled(text[start:end], pii_type, style) if style else f"[{pii_type}]"
        # JSON inside a line of text stays valid too.
        if start > 1 and text[start:end].isdigit() and text[end : end + 1] != ".":
            key = _JSON_KEY_BEFORE.search(text, max(start - 12, 0), start)
            return f"{key[1]}{mask}{key[1]}" if key else mask
        return mask

    def masked(
        self, text: str, findings: Iterable[PiiFinding], start: int = 0, end: int | None = None
    ) -> str:
        """`text[start:end]`, with the findings in it masked."""
        pieces: list[str] = []
        for first, last, pii_type in findings:
            pieces += (text[start:first], self.mask(text, first, last, pii_type))
            start = last
        pieces.append(text[start:end])
        return "".join(pieces)

    def _styled(self, value: str, pii_type: str, style: str) -> str:
        plain = comparable(fold(value).text, pii_type)
        if style == "partial":
            shown = "".join(char for char in plain if char.isascii() and char.isalnum())
            if len(shown) >= (
                _SHORTEST_PARTIAL_SECRET if pii_type == "SECRET" else _SHORTEST_PARTIAL
            ):
                return f"[{pii_type}:{shown[-4:]}]"
        elif style == "pseudonym":
            digest = keyed_digest(self._secret, f"{pii_type}:{plain}".encode("utf-8", "replace"))
            return f"[{pii_type}:{digest[:16].translate(_HEX_AS_LETTERS)}]"
        elif style == "numbered":
            if (pii_type, plain) not in self._numbered:
                placeholder = self._next_placeholder(pii_type)
                self._numbered[pii_type, plain] = placeholder
                self.placeholders[placeholder] = value
            return self._numbered[pii_type, plain]
        return f"[{pii_type}]"

    def _next_placeholder(self, pii_type: str) -> str:
        while True:
            self._counts[pii_type] += 1
            if (placeholder := f"[{pii_type}_{self._counts[pii_type]}]") not in self._taken:
                return placeholder
