"""Times on the command line."""

import re
import time
from datetime import UTC, datetime

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

TIME_HELP = "An age (30m, 2h, 7d) or an ISO time, in UTC."


def milliseconds(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if age := re.fullmatch(r"(\d{1,9})([smhd])", text):
        return max(0, int((time.time() - int(age[1]) * _SECONDS[age[2]]) * 1000))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("write an age such as 2h, or a time: 2026-01-31T09:00Z") from None
    return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))


def iso(moment: int) -> str:
    """A producer may have written any number as a timestamp."""
    seconds = min(max(moment, 0) // 1000, 2**37)
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
