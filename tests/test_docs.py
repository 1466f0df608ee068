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
from guardrail.policy import Policy
from tests.support.processes import clean_environment
from tests.support.surface import keys, metrics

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


def test_every_key_and_metric_is_documented():
    text = "\n".join(PAGES.values()).replace("[]", "")
    names = (*keys(Config), *keys(Policy), *metrics())
    assert [name for name in names if f"`{name}`" not in text] == []


def test_links_lead_somewhere():
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            page = path.parent / target if target else path
            assert page.exists(), (path.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (path.name, target, anchor)
