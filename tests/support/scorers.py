"""A user's scorer for a process under test. It is down while the working folder has `down`."""

from pathlib import Path

POLICY = {"injection": {"scorer": f"{__name__}:scorer"}}
POISON = "poison"


def scorer(text, _channel):
    if Path("down").exists():
        with Path("down").open("a") as calls:
            calls.write(".")
        raise ConnectionError(text)
    if POISON in text:
        raise OverflowError(text)
    return 0
