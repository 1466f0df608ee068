"""`guardrail mask`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from guardrail.cli.options import InputError, input_file, load_policy, optional_config
from guardrail.cli.rows import answer_rows
from guardrail.cli.streams import open_lines, write
from guardrail.guard import Guard
from guardrail.results import Decision

_UNREADABLE = "[UNREADABLE]"
_MOST_WARNINGS = 10
# What spans lines and can only be masked whole: indented JSON, and a private key.
_OPENS_JSON = re.compile(r"\ufeff?(?:\{|\[ ?\{?)\s*\Z")
_CLOSES_JSON = re.compile(r"[\]}]+\s*\Z")
_OPENS_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----\s*\Z")
_KEY_BODY = re.compile(r"\s*(?:[0-9A-Za-z+/=]*|[\w-]+: .*)\s*\Z")


@click.command()
@input_file
@optional_config
@click.option("--policy", default="logs", show_default=True, help="The policy's name.")
@click.option(
    "--spans", is_flag=True, help='Read rows of {"id", "text"}; also say where the PII was.'
)
def mask(file: str, config_path: Path | None, policy: str, spans: bool) -> None:
    """Mask PII in FILE or standard input: text, JSON Lines or JSON."""
    guard = Guard(load_policy(config_path, policy).extend({"injection": {"enabled": False}}))
    if spans:
        answer_rows(file, guard, _answer)
    else:
        _filter(file, guard)


def _answer(decision: Decision) -> dict[str, Any]:
    if decision.action == "unreadable":
        return {"masked_text": None, "spans": [], "action": "unreadable", "cause": decision.cause}
    return {
        "masked_text": decision.output,
        "spans": [
            {"start": span.start, "end": span.end, "type": span.type}
            for span in decision.spans
            if span.masked
        ],
        **({"unscanned": decision.unscanned} if decision.unscanned else {}),
    }


def _filter(file: str, guard: Guard) -> None:
    limits = guard.policy.limits
    line = 1
    unreadable = unscanned = 0
    with open_lines(file, limits.text_bytes + limits.media_bytes) as lines:
        for records in _records(lines, limits.text_bytes):
            texts = ["".join(record) for record in records]
            # As bytes, so that binary data is recognised.
            payloads = [text.encode("utf-8", lines.errors) for text in texts]
            for index, decision in enumerate(guard.check_many(payloads)):
                if decision.action == "unreadable":
                    unreadable += 1
                    if unreadable <= _MOST_WARNINGS:
                        click.echo(f"{lines.name}, line {line}: {decision.cause}", err=True)
                    texts[index] = _UNREADABLE + texts[index][len(texts[index].rstrip("\r\n")) :]
                elif decision.output is not payloads[index]:
                    texts[index] = decision.output.decode("utf-8", lines.errors)
                unscanned += bool(decision.unscanned)
                line += len(records[index])
            write("".join(texts).encode(lines.encoding, lines.errors))
    if unscanned:
        click.echo(f"{unscanned} record(s) hold a part that was admitted unscanned.", err=True)
    if unreadable:
        raise InputError(f"{unreadable} record(s) could not be inspected, and read {_UNREADABLE}")


def _records(batches: Iterable[list[str]], largest: int) -> Iterator[list[list[str]]]:
    """Group lines into records. Most lines are a record each."""
    block: list[str] = []
    size = 0
    is_json = False
    for lines in batches:
        records = []
        for line in lines:
            if block:
                block.append(line)
                size += len(line)
                if _CLOSES_JSON.match(line) if is_json else not _KEY_BODY.match(line):
                    records.append(block)
                    block = []
                elif size > largest:
                    records += [[each] for each in block]
                    block = []
            elif (is_json := bool(_OPENS_JSON.match(line))) or (
                "-----BEGIN" in line and _OPENS_KEY.search(line)
            ):
                block, size = [line], len(line)
            else:
                records.append([line])
        yield records
    if block:
        yield [block]
