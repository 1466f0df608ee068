"""`guardrail scan`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from guardrail.cli.options import input_file, load_guard, optional_config
from guardrail.cli.rows import answer_rows
from guardrail.results import Decision

_LABELS = {"pass": "safe", "flag": "injection", "block": "injection", "unreadable": None}


@click.command()
@input_file
@optional_config
@click.option("--policy", default="llm", show_default=True, help="The policy's name.")
def scan(file: str, config_path: Path | None, policy: str) -> None:
    """Score texts for prompt injection.

    FILE, or standard input, has one JSON row per line: {"id": 1, "text": "..."}, with
    "channel": "document" for a tool result or retrieved content, or "tool" for a description.
    """
    # A row's text is all from one author, whatever it looks like.
    guard = load_guard(config_path, policy, {"format": "text", "pii": {"ner": False}})
    answer_rows(file, guard, _answer)


def _answer(decision: Decision) -> dict[str, Any]:
    return {
        "label": _LABELS[decision.action],
        "action": decision.action,
        "score": decision.score,
        "reasons": [asdict(reason) for reason in decision.reasons],
        **({"cause": decision.cause} if decision.cause else {}),
        **({"unscanned": decision.unscanned} if decision.unscanned else {}),
    }
