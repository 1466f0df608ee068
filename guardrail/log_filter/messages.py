"""Mask a %-format and its arguments, so that they still fit each other.

A value is found in the formatted text, since its cue may be in the format and its characters in
several arguments. Each mask is then put into the part that the value came from.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from guardrail.detectors.pii.placeholders import MASK
from guardrail.log_filter.containers import Members, container_like
from guardrail.log_filter.stand_ins import MaskedText, unreadable
from guardrail.log_filter.values import SCALARS, ValueMasker, texts_of
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.rewriting import Edit
from guardrail.results import Decision

_CONVERSION = re.compile(
    r"%%|%(?:\((?P<key>(?:[^()]|\([^()]*+\))*+)\))?"
    r"(?P<spec>[-#0 +]*+(?:\*|\d*+)(?:\.(?:\*|\d*+))?[hlL]?[a-zA-Z])"
)
_CUTS_TEXT = re.compile(r"%[-#0 +*\d]*+\.[*\d]*+[sra]")
# In JSON, a masked number gains quotes, and a masked key may gain a number.
_MASK = re.compile(rf'(\\*")?{MASK}(?(1)\1)(?:#\d+(?=\\*"))?')
# A round that masks nothing ends the work, and the second one nearly always does.
_MOST_ROUNDS = 4


class _MisfitError(Exception):
    """The arguments can't be put into their format."""


class _Conversion(NamedTuple):
    """One "%s" of a format, with the literal text before it."""

    before: str
    # An index into a tuple of arguments, or a key of a mapping.
    slot: Any
    spec: str

    def show(self, args: Any, value: object) -> str:
        stars = self.spec.count("*")
        return f"%{self.spec}" % (*(args[self.slot - stars : self.slot] if stars else ()), value)

    def source(self) -> str:
        key = f"({self.slot})" if isinstance(self.slot, str) else ""
        return f"{_escaped(self.before)}%{key}{self.spec}"

    def as_text(self) -> "_Conversion":
        """The same as a "%s", which also uses up the arguments of a "*"."""
        return self._replace(spec=".0s%" * self.spec.count("*") + "s")


def mask_message(values: ValueMasker, msg: Any, args: Any) -> tuple[Any, Any]:
    """`msg` and `args`, masked. They are the same objects if nothing needs a mask."""
    if not args:
        return values.mask(msg), args
    try:
        try:
            return _mask_format(values, msg, args)
        except _MisfitError:
            return _mask_misfit(values, msg, args), ()
    except Exception as error:
        return _in_place_of(unreadable(error), args)


def _mask_format(values: ValueMasker, msg: Any, args: Any) -> tuple[Any, Any]:
    template = msg if type(msg) is str else texts_of(msg)[0]
    cause = "unsupported_type"
    for _ in range(_MOST_ROUNDS):
        masked_args = _mask_arguments(values, args, every=bool(_CUTS_TEXT.search(template)))
        try:
            text = template % args
            decision = values.check(text)
        except Exception as error:
            cause = error.cause if isinstance(error, UnreadableError) else cause
            # One argument may be at fault, by its size or by a __str__ that raises.
            masked_args = _mask_arguments(values, args, every=True)
            if masked_args is not args and _fits(template, masked_args):
                args = masked_args
                continue
            if isinstance(error, UnreadableError):
                raise
            raise _MisfitError from None
        if decision.output == text and masked_args is args:
            return (msg if type(msg) is str or values.mask(msg) is msg else template), args
        try:
            edited, args = _edited(template, args, masked_args, text, _edits(text, decision))
        except (ValueError, LookupError, TypeError):
            return _in_place_of(decision.output, args)
        if edited != template:
            msg = template = edited
        if args is not masked_args and _is_plain(args) and template % args == decision.output:
            return msg if type(msg) is str else template, args
    raise UnreadableError(cause)


def _mask_arguments(values: ValueMasker, args: Any, every: bool) -> Any:
    """Mask what the text may not show: keys, reprs, and with `every` the end of a cut string."""
    if not isinstance(args, tuple):
        return values.mask(args)
    # The text shows a string or a number with its context, where the guard judges it better.
    hidden = {at: each for at, each in enumerate(args) if every or type(each) not in SCALARS}
    listed = list(hidden.values())
    if not listed or (masked := values.mask(listed)) is listed:
        return args
    if not isinstance(masked, list):
        masked = [masked] * len(listed)
    replaced = dict(zip(hidden, masked, strict=True))
    return tuple(replaced.get(at, each) for at, each in enumerate(args))


def _is_plain(args: Any) -> bool:
    return isinstance(args, tuple) and SCALARS.issuperset(map(type, args))


def _fits(template: str, args: Any) -> bool:
    try:
        template % args
    except Exception:
        return False
    return True


def _parse(template: str) -> tuple[list[_Conversion], str]:
    """The conversions, and the literal text after the last one."""
    conversions: list[_Conversion] = []
    position, index = 0, -1
    for match in _CONVERSION.finditer(template):
        if spec := match["spec"]:
            index += 1 + spec.count("*")
            before = template[position : match.start()].replace("%%", "%")
            slot = index if match["key"] is None else match["key"]
            conversions.append(_Conversion(before, slot, spec))
            position = match.end()
    return conversions, template[position:].replace("%%", "%")


def _edits(text: str, decision: Decision) -> list[Edit]:
    """Each mask with its place in `text`. Raises ValueError if the guard changed anything else."""
    output: str = decision.output
    edits: list[Edit] = []
    read = written = 0
    for span in sorted(decision.spans, key=lambda span: span.start):
        if span.masked:
            mask = _MASK.match(output, written + span.start - read)
            if not mask or output[written : mask.start()] != text[read : span.start]:
                raise ValueError("the output is not the text with masks in it")
            edits.append((span.start, span.end, mask[0], None))
            read, written = span.end, mask.end()
    if output[written:] != text[read:]:
        raise ValueError("the output is not the text with masks in it")
    return edits


def _masked_pieces(pieces: list[str], edits: list[Edit]) -> Iterator[str]:
    """`pieces` are literals and arguments in turn. A mask goes to the first argument it covers."""
    text, ends = "".join(pieces), list(accumulate(map(len, pieces)))
    pending, position = edits[::-1], 0
    for index, end in enumerate(ends):
        kept: list[str] = []
        while pending and pending[-1][0] < end:
            start, stop, mask, _ = pending[-1]
            kept.append(text[position:start])
            if index % 2 == 0 and stop > end:
                position = max(position, end)
                pending[-1] = end, stop, mask, None
                break
            kept.append(mask or "")
            position = pending.pop()[1]
        kept.append(text[position:end])
        position = max(position, end)
        yield "".join(kept)


def _edited(
    template: str, args: Any, masked_args: Any, text: str, edits: list[Edit]
) -> tuple[str, Any]:
    """The format and the arguments that give `text` with the edits, and `masked_args` besides."""
    conversions, tail = _parse(template)
    is_keyed = any(isinstance(each.slot, str) for each in conversions)
    # logging unwraps a lone mapping, even for "%s".
    is_lone = not is_keyed and not isinstance(args, tuple)
    if is_lone:
        args, masked_args = (args,), (masked_args,)
    shown = [each.show(args, args[each.slot]) for each in conversions]
    pieces = [
        piece for pair in zip(conversions, shown, strict=True) for piece in (pair[0][0], pair[1])
    ]
    if "".join(pieces) + tail != text:
        raise ValueError("the format was not understood")
    *pieces, tail = _masked_pieces([*pieces, tail], edits)

    changes: dict[Any, Any] = {}
    source = []
    for conversion, old, before, new in zip(
        conversions, shown, pieces[::2], pieces[1::2], strict=True
    ):
        conversion = conversion._replace(before=before)
        slot = conversion.slot
        if is_keyed and slot not in masked_args:
            # gunicorn looks a header up in lower case, and answers for keys that it lacks.
            slot = slot.lower()
            if slot not in masked_args or type(masked_args) is not type(args):
                keeps = new == old and type(masked_args) is type(args)
                source.append(conversion.source() if keeps else _escaped(before + new))
                continue
        value = changes.get(slot, masked_args[slot])
        conversion, changes[slot] = _fitted(conversion, args, value, old, new)
        source.append(conversion.source())

    edited = "".join(source) + _escaped(tail)
    if is_keyed:
        return edited, _with_entries(masked_args, changes)
    new_args = tuple(changes.get(at, each) for at, each in enumerate(masked_args))
    return edited, new_args[0] if is_lone and isinstance(new_args[0], Mapping) else new_args


def _fitted(
    conversion: _Conversion, args: Any, value: Any, old: str, new: str
) -> tuple[_Conversion, Any]:
    """The conversion and the argument that show `new`, changing as little as possible."""
    is_masked = value is not args[conversion.slot]
    if isinstance(value, str) and is_masked and conversion.spec[-1] not in "sra":
        conversion = conversion.as_text()
    # A masked container keeps its type. The next round finds whatever it still shows.
    if new == old or (is_masked and not isinstance(value, str)):
        return conversion, value
    for candidate in (value, new.strip(), new[1:-1], new):
        with suppress(TypeError, ValueError):
            if conversion.show(args, candidate) == new:
                return conversion, candidate
    return conversion.as_text(), new


def _with_entries(mapping: Any, entries: dict[str, Any]) -> Any:
    if all(mapping[key] is value for key, value in entries.items()):
        return mapping
    merged = dict(mapping.items()) | entries
    return container_like(mapping, Members(list(merged), list(merged.values())))


def _mask_misfit(values: ValueMasker, msg: Any, args: Any) -> Any:
    """One message for arguments that don't fit it, which logging would print raw, complaining."""
    if isinstance(msg, dict):
        return values.mask({**msg, "args": args})
    template = texts_of(msg)[0]
    if isinstance(args, tuple):
        # Each argument is judged where it was meant to stand, and any others after the end.
        conversions, tail = _parse(template)
        befores = [*(each.before for each in conversions), f"{tail} ", *" " * len(args)]
        lenient = "".join(f"{_escaped(before)}%s" for before in befores[: len(args)])
        args = _mask_format(values, lenient, args)[1]
    else:
        conversions, _ = _parse(template)
        lenient = "".join(
            each.as_text().source() for each in conversions if _fits(f"%({each.slot})s", args)
        )
        args = _mask_format(values, lenient, args)[1] if lenient else values.mask(args)
    return f"{values.mask(template)} {texts_of(args)[0]}"


def _in_place_of(text: str, args: Any) -> tuple[str, Any]:
    """A format that gives just `text`, with as many arguments as before, all of them hidden."""
    hidden = text if isinstance(text, MaskedText) else MaskedText("[REDACTED]")
    if isinstance(args, tuple):
        return _escaped(text) + "%.0s" * len(args), (hidden,) * len(args)
    return str(text), ()


def _escaped(literal: str) -> str:
    return literal.replace("%", "%%")
