"""Mask Python log records before a handler writes them."""

import logging
import traceback
from collections.abc import Mapping
from typing import Any

from guardrail.guard import Guard
from guardrail.policy import Policy

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "taskName"}
_DEEPEST = 6


class MaskingFilter(logging.Filter):
    """Masks a record's message, arguments, extras, traceback and stack.

    Add it to each handler: a filter on a logger does not see the records of its children.
    """

    def __init__(self, policy: Policy | str = "logs", *, secret: str | None = None) -> None:
        super().__init__()
        policy = Policy.named(policy) if isinstance(policy, str) else policy
        unscored = {"injection": {"enabled": False}, "stream_fragments": "mark"}
        self._guard = Guard(policy.extend(unscored), secret=secret)

    def filter(self, record: logging.LogRecord) -> bool:
        try:
            message, formats = record.getMessage(), True
        except Exception:
            # Left alone, logging would print the raw arguments in its own complaint.
            message, formats = f"{_text(record.msg)} {_text(record.args)}", False
        trace = record.exc_text or ""
        if record.exc_info and record.exc_info[1] is not None:
            trace = "".join(traceback.format_exception(record.exc_info[1])).rstrip("\n")
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        # Under its name, so that a key such as "password" counts.
        extras = [{name: _plain(value)} for name, value in fields.items()]
        arguments = _plain(record.args) if isinstance(record.args, Mapping) else ""
        payloads = [message, trace, record.stack_info or "", arguments, *extras]
        outputs: list[Any] = [
            f"[UNREADABLE: {each.cause}]" if each.action == "unreadable" else each.output
            for each in self._guard.check_many(payloads)
        ]

        if outputs[3] != arguments and formats:
            record.args = outputs[3]
            try:
                record.msg, record.args = record.getMessage(), None
            except Exception:
                record.msg, record.args = f"{_text(record.msg)} {outputs[3]}", None
            return self.filter(record)
        # What needs no mask keeps its form, for formatters that read arguments or exceptions.
        if outputs[0] != message or not formats:
            record.msg, record.args = outputs[0], None
        if outputs[1] != trace:
            record.exc_text, record.exc_info = outputs[1], None
        record.stack_info = outputs[2] or None
        for name, extra, output in zip(fields, extras, outputs[4:], strict=True):
            if output != extra:
                setattr(record, name, output if isinstance(output, str) else output.popitem()[1])
        if "message" in vars(record):
            record.message = record.getMessage()
        return True


def _plain(value: object, depth: int = 0) -> Any:
    """`value` as JSON data, with the text that a formatter would write for anything else."""
    if isinstance(value, str | int | float | None):
        return value
    if depth < _DEEPEST and isinstance(value, Mapping):
        return {_text(key): _plain(each, depth + 1) for key, each in value.items()}
    if depth < _DEEPEST and isinstance(value, list | tuple | set | frozenset):
        return [_plain(each, depth + 1) for each in value]
    text = _text(value)
    # Inside a container, one formatter prints an object's str and another its repr.
    if (
        depth
        and type(value).__repr__ is not object.__repr__
        and (shown := _text([value])[1:-1]) != text
    ):
        return f"{text} {shown}"
    return text


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"
