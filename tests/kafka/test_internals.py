"""Our use of the Kafka libraries' private parts is declared, checked, and kept to ourselves."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import faust
import pytest

from guardrail.kafka import internals
from guardrail.kafka.errors import StartupError

FOLDER = Path(internals.__file__).parent
UNTOUCHED = """
import aiokafka
from aiokafka import errors
from aiokafka.consumer import fetcher

def state():
    return [dict(each) for each in (vars(fetcher), vars(fetcher.Fetcher), errors.kafka_errors)]

before = state()
from guardrail import Guard
Guard().check("ada@example.com")
import guardrail.worker.worker
assert state() == before
"""


def test_importing_guardrail_leaves_aiokafka_as_it_is():
    subprocess.run([sys.executable, "-c", UNTOUCHED], check=True)


@pytest.mark.parametrize("name", ["aiokafka", "faust-streaming", "mode-streaming"])
def test_the_libraries_are_pinned_exactly(name):
    project = tomllib.loads((FOLDER.parents[2] / "pyproject.toml").read_text())["project"]
    assert f"{name}=={version(name)}" in project["dependencies"]
    internals.require_internals(name.partition("-")[0])


def test_a_worker_does_not_start_without_an_overridden_name(monkeypatch):
    monkeypatch.delattr(faust.transport.consumer.Consumer, "_filter_committable_offsets")
    with pytest.raises(StartupError, match="has no _filter_committable_offsets"):
        internals.require_internals.__wrapped__("faust")


def test_every_private_name_that_is_used_on_another_object_is_checked():
    declared = " ".join([*internals.NAMES, *internals.NAMES.values()])
    source = "".join(each.read_text() for each in FOLDER.glob("*.py"))
    used = set(re.findall(r"(?<!\bself)(?<!_CommittedRecords)\.(_[a-z]\w+)", source))
    assert {each for each in used if each not in declared} == set()
