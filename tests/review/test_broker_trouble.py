"""The reviewer's commands say what is wrong with the broker, and never wait for good."""

import asyncio
import json
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from guardrail.cli import main
from guardrail.config.validation import validate
from guardrail.kafka.errors import StartupError
from guardrail.review import service

pytestmark = pytest.mark.kafka

FORMATS = json.loads((Path(__file__).parents[1] / "samples" / "monitor-v1.json").read_text())


@pytest.fixture
def ask(line, tmp_path):
    def run(*arguments, code, **settings):
        (path := tmp_path / "guardrail.yaml").write_text(yaml.safe_dump(line.config(**settings)))
        result = CliRunner().invoke(
            main, ["quarantine", *arguments, "-c", path], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output

    return run


def test_topics_that_are_missing_or_hidden_are_not_an_empty_queue(ask, line, kafka, broker):
    assert f"no such topic, or no right to see it: {line.quarantine}" in ask("list", code=2)
    for name in ("quarantine", "samples", "reviews"):
        kafka.create(f"{line.prefix}.{name}")
    assert line.quarantine in ask("list", code=2, kafka=broker.through_proxy)

    kafka.send(f"{line.prefix}.samples", [json.dumps(FORMATS["sample"]).encode()])
    assert "0 of 0" in ask("list", "--text", "\udcff", code=0)
    assert "no item has this id" in ask("show", "\udcff", code=2)
    kafka.send(f"{line.prefix}.reviews", [b"something to read"])
    broker.grant_least(line.prefix, line.quarantine, [f"{line.prefix}.reviews"])
    assert "the right to read" in ask("list", code=2, kafka=broker.through_proxy)
    broker.grant_monitor(line.prefix, line.sink)
    with broker.refusing_writes(f"{line.prefix}.reviews"):
        assert "could not write to" in ask("mark", "3a8d", code=2, kafka=broker.through_proxy)
    ask("mark", "3a8d", code=0)
    assert "1 of 1" in ask("list", "--status", "missed_injection", code=0)


def test_an_outage_ends_the_wait(line, kafka, broker, monkeypatch):
    monkeypatch.setattr(service, "_SILENT_SECONDS", 2)
    monkeypatch.setattr(service, "_PULSE_SECONDS", 0.1)
    kafka.create(line.quarantine)
    broker.grant_least(line.prefix, line.quarantine, [])
    config = validate(line.config(kafka=broker.through_proxy))

    async def sit():
        with ExitStack() as stack:
            async with service.open_review_service(config, [line.quarantine]):
                stack.enter_context(broker.proxy.cut())
                await asyncio.sleep(60)

    with pytest.raises(StartupError, match="broker"):
        asyncio.run(sit())
