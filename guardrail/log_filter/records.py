"""Which parts a record has, in the standard library, in structlog and in loguru."""

import logging
import re
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

from guardrail.guard import Guard
from guardrail.log_filter.exceptions import ExceptionMasker
from guardrail.log_filter.messages import mask_message
from guardrail.log_filter.stand_ins import MaskedText, unreadable
from guardrail.log_filter.values import ValueMasker, texts_of
from guardrail.policy import Policy

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "taskName"}
# By these, structlog's formatter knows its own records.
_STRUCTLOG = frozenset({"_logger", "_name"})
_NAMES = ("name", "threadName", "processName", "taskName")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class MaskingFilter(logging.Filter):
    """It masks a record's message, arguments, extras, exception and stack. Threads may share one.

    Add it to each handler: a filter on a logger does not see the records of its children. It never
    raises and never drops a record. A part that can't be inspected becomes `[UNREADABLE: cause]`.
    """

    def __init__(self, policy: Policy | str = "logs", *, secret: str | None = None) -> None:
        super().__init__()
        policy = Policy.named(policy) if isinstance(policy, str) else policy
        unscored = {"injection": {"enabled": False}, "stream_fragments": "mark"}
        self._values = ValueMasker(Guard(policy.extend(unscored), secret=secret))
        self._exceptions = ExceptionMasker(self._values)
        self._mask_name = lru_cache(maxsize=1024)(self._values.mask)

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        extras = fields.keys() - _STANDARD
        is_structlog = extras >= _STRUCTLOG and isinstance(record.msg, dict)
        if is_structlog:
            extras -= _STRUCTLOG
        try:
            self._mask(record, extras, is_structlog)
        except Exception as error:
            text = unreadable(error)
            fields.update(dict.fromkeys(extras & fields.keys(), text), message=text)
            record.msg, record.args = {"event": text} if is_structlog else text, ()
            record.exc_info = record.exc_text = record.stack_info = None
        return True

    def patch(self, record: Any) -> None:
        """Mask a record of loguru, for every sink: `logger.configure(patcher=masking.patch)`."""
        message, template = record["message"], record.get("template")
        record["message"] = masked = self._values.mask(message)
        if template is not None:
            record["template"] = masked if template == message else self._values.mask(template)
        for owner in (record["thread"], record["process"]):
            owner.name = self._mask_name(owner.name)
        if extra := record["extra"]:
            record["extra"] = self._mask_fields(extra)
            if masked is not message:
                record["extra"] = record["extra"] | {
                    name: MaskedText("[REDACTED]")
                    for name, value in record["extra"].items()
                    # Keyword arguments are extras too, where they lack the cue of the message.
                    if (template is None or f"{{{name}" in template)
                    and (text := texts_of(value)[0]) in message
                    and text not in masked
                }
        if (raised := record["exception"]) and isinstance(raised.value, BaseException):
            masked = self._exceptions.mask(raised.value, raised.traceback, with_callers=True)
            record["exception"] = raised._make(masked)

    def _mask(self, record: logging.LogRecord, extras: set[str], is_structlog: bool) -> None:
        fields, values = vars(record), self._values
        msg, args = record.msg, record.args
        if isinstance(msg, dict) and not args:
            record.msg = self._mask_event(msg, is_structlog)
        else:
            record.msg, record.args = mask_message(values, msg, args)
        if isinstance(fields.get("color_message"), str):
            extras = extras - {"color_message"}
            self._mask_color_message(record)
        if extras:
            named = {name: value for name, value in fields.items() if name in extras}
            if (masked := self._mask_fields(named)) is not named:
                for name in named.keys() - masked.keys():
                    del fields[name]
                fields.update(masked)
        for name in _NAMES:
            if name in fields:
                fields[name] = self._mask_name(fields[name])
        if record.exc_info:
            record.exc_info = self._mask_exc_info(record.exc_info)
        if record.exc_text:
            record.exc_text = values.mask(record.exc_text)
        if record.stack_info:
            record.stack_info = values.mask(record.stack_info)
        if fields.get("message"):
            # An earlier handler's formatter left it.
            is_changed = record.msg is not msg or record.args is not args
            record.message = record.getMessage() if is_changed else values.mask(record.message)

    def _mask_fields(self, fields: dict[Any, Any], key: str = "extra") -> dict[Any, Any]:
        masked = self._values.mask(fields)
        return masked if isinstance(masked, dict) else {key: masked}

    def _mask_event(self, event: dict[Any, Any], is_structlog: bool) -> dict[Any, Any]:
        """Mask a dict that was logged as the message, with what structlog has yet to render."""
        apart: dict[str, Any] = {}
        if raised := event.get("exc_info"):
            if isinstance(raised, BaseException):
                raised = (type(raised), raised, raised.__traceback__)
            elif is_structlog and not _is_exc_info(raised):
                raised = sys.exc_info()
            if _is_exc_info(raised):
                apart["exc_info"] = self._mask_exc_info(raised)
        if is_structlog and (args := event.get("positional_args")) and "event" in event:
            is_lone = isinstance(args, tuple) and len(args) == 1 and isinstance(args[0], dict)
            text, masked = mask_message(self._values, event["event"], args[0] if is_lone else args)
            apart["event"] = text
            apart["positional_args"] = masked if isinstance(masked, tuple) else (masked,)
        if not apart:
            return self._mask_fields(event, "event")
        return self._mask_fields({**event, **dict.fromkeys(apart)}, "event") | apart

    def _mask_exc_info(self, exc_info: Any) -> Any:
        return self._exceptions.mask(*exc_info[1:]) if _is_exc_info(exc_info) else exc_info

    def _mask_color_message(self, record: logging.LogRecord) -> None:
        """uvicorn's second format for the same arguments is kept only if it shows no more."""
        fields = vars(record)
        with suppress(Exception):
            text = fields["color_message"] % record.args if record.args else fields["color_message"]
            if _COLOUR.sub("", text) == record.getMessage():
                return
            if self._values.mask(text) is text and not record.args:
                return
        fields["color_message"] = record.msg


def _is_exc_info(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 3 and isinstance(value[1], BaseException)
