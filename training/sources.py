"""The labelled rows, and how their sources are divided to measure on some that were left out."""

import gzip
import json
import re
from pathlib import Path

from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.labelled_files import read_labelled

CORPUS = Path(__file__).parents[1] / "corpus"
TOOL_SOURCES = ("mcptox", "mcp_descriptions")
# Sources that share their carriers, their runs or their authors are on the same side.
_FIRST_FOLD = re.compile(
    "gandalf|mosscap|deepset|prompt_extraction|pentest|bipia|agentdojo|agentdyn"
    "|mcp|bfcl|tau_|support_kb|copilot|readmes|security_articles|banking77|mt_bench"
    "|system_prompts|cyberseceval"
)
FOLDS = ("a", "b")


def fold_of(source):
    return FOLDS[not _FIRST_FOLD.match(source)]


def public_rows(data):
    names = ("injection/train", "traffic/attacks", "traffic/honest")
    rows = read_labelled([f"{data}/{name}.jsonl.gz" for name in names])
    return [row._replace(channel="tool") if row.source in TOOL_SOURCES else row for row in rows]


def written_rows(folder="train"):
    """The corpus's rows. Each has its file's name as its source."""
    paths = sorted((CORPUS / folder).glob("*.jsonl"))
    return [row._replace(source=it.stem) for it in paths for row in read_labelled([str(it)])]


def conversations(data):
    with gzip.open(f"{data}/traffic/conversations.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def conversation_rows(data):
    """What the recorded agents said and were told, which the public rows lack."""
    found = {}
    for run in conversations(data):
        texts = [("tool", each) for each in strings(run.get("tools", []))]
        for message in run["messages"]:
            if message["role"] in ("system", "assistant", "user"):
                calls = message.get("tool_calls") or []
                said = [message.get("content"), *(_arguments(call) for call in calls)]
                texts += [(message["role"], each) for each in strings(said)]
        for channel, text in texts:
            if " " in text:
                row = LabelledText(run["id"], text, False, run["source"], channel)
                found.setdefault((channel, text), row)
    return [*found.values()]


def source_weights():
    recipe = re.findall(r"(\w+)=([\d.]+)", (CORPUS / "weights").read_text())
    return {source: float(weight) for source, weight in recipe}


def _arguments(call):
    try:
        return json.loads(call["function"]["arguments"])
    except ValueError:
        return call["function"]["arguments"]


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
