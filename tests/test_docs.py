"""The docs' examples run, and the docs name every key and metric."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

from guardrail.config.examples import failures
from guardrail.config.loading import load
from guardrail.config.model import Config
from guardrail.config.problems import model_in
from guardrail.monitoring.metrics import Metrics
from guardrail.policy import CustomType, InjectionRule, Policy
from tests.support.processes import clean_environment

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", "\n".join(PAGES.values()))


@pytest.mark.parametrize("block", blocks("python"), ids=lambda block: block[:40])
def test_python_examples(block):
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "", "", 0))
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize(
    "session", "".join(blocks("console")).split("$ ")[1:], ids=lambda s: s[:40]
)
def test_shell_examples(session):
    command, _, expected = session.partition("\n")
    command = command.replace("guardrail ", f"'{sys.executable}' -m guardrail ")
    output = subprocess.check_output(command, shell=True, text=True, env=clean_environment())
    assert output == expected


@pytest.mark.parametrize(
    "text",
    [*blocks("yaml"), *(path.read_text() for path in sorted(ROOT.glob("deploy/*.yaml")))],
    ids=lambda text: text[:40],
)
def test_configurations_load_and_pass_their_examples(text, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    config = load(tmp_path / "c.yaml", {})
    assert config.pipelines or config.policies
    assert [problem for each in config.examples for problem in failures(config, each)] == []


def keys(model):
    for name, field in model.model_fields.items():
        inner = model_in(field.annotation)
        if inner in (None, Policy, CustomType, InjectionRule):
            yield name
        else:
            yield from (f"{name}.{key}" for key in keys(inner))


def test_every_key_and_metric_is_documented():
    text = "\n".join(PAGES.values()).replace("[]", "")
    metrics = [
        family.name + "_total" * (family.type == "counter")
        for family in Metrics().registry.collect()
        if family.name.startswith("guardrail")
    ]
    assert [
        name for name in (*keys(Config), *keys(Policy), *metrics) if f"`{name}`" not in text
    ] == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert (path.parent / target).exists(), (path.name, target)
