"""The rules of Grafana's dashboard linter that need no server."""

import itertools
import re

import pytest
import yaml

from dashboards.boards import files
from tests.deploy.files import (
    BOARDS,
    ROOT,
    ROWS,
    expressions,
    filled,
    run,
    selectors,
    served_labels,
    unserved,
)

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
UNITS = {"bytes", "cps", "locale", "ops", "percentunit", "reqps", "rps", "s", "short"}
PANELS = [panel for row in ROWS.values() for panel in row]
EXPRESSIONS = expressions(PANELS)


def test_the_json_is_what_its_source_builds():
    written = {path.name: path.read_text() for path in ROOT.glob("dashboards/grafana/*")}
    assert written == files(), "run python -m dashboards"


@pytest.mark.parametrize("name", BOARDS)
def test_datasource_job_and_instance_are_variables(name):
    source, *others = BOARDS[name]["templating"]["list"]
    assert (source["name"], source["type"], source["query"]) == (
        "datasource",
        "datasource",
        "prometheus",
    )
    assert [each["name"] for each in others] == ["job", "instance", "pipeline"]
    for each in others:
        assert each["datasource"] == DATASOURCE
        assert (each["multi"], each["includeAll"], each["allValue"]) == (True, True, ".+")


@pytest.mark.parametrize("name", BOARDS)
def test_panels_lie_on_the_grid_and_do_not_overlap(name):
    cells = [
        cell
        for at in (panel["gridPos"] for panel in BOARDS[name]["panels"])
        for cell in itertools.product(
            range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
        )
    ]
    assert len(cells) == len(set(cells))
    assert {x for x, _ in cells} == set(range(24))


def test_each_panel_has_a_title_a_description_a_unit_and_a_target():
    for panel in PANELS:
        assert panel["title"]
        assert panel["description"].endswith("."), panel["title"]
        # Grafana reads a description as Markdown, and would drop this as a tag.
        assert "<" not in re.sub("`.*?`", "", panel["description"]), panel["title"]
        assert panel["fieldConfig"]["defaults"]["unit"] in UNITS, panel["title"]
        assert panel["targets"], panel["title"]
        assert all(each["datasource"] == DATASOURCE for each in (panel, *panel["targets"]))


def test_every_selector_obeys_job_and_instance():
    for expression in EXPRESSIONS:
        assert selectors(expression), expression
        for _, matchers in selectors(expression):
            assert 'job=~"$job", instance=~"$instance"' in matchers, expression


def test_counters_stand_only_under_rate_or_increase_with_grafanas_intervals():
    allowed = r"\brate\(\w+\{[^}]*\}\[\$__rate_interval\]\)|increase\(\w+\{[^}]*\}\[\$__range\]\)"
    for expression in EXPRESSIONS:
        rest = re.sub(allowed, "", expression)
        assert not re.search(r"_(total|bucket|count|sum)\{|\[", rest), expression
        for use in re.findall(allowed, expression):
            assert re.search(r"_(total|bucket)\{", use), expression


def test_every_query_is_valid_promql(tmp_path):
    rules = [{"record": f"query{n}", "expr": filled(each)} for n, each in enumerate(EXPRESSIONS)]
    (tmp_path / "r.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    assert f"{len(EXPRESSIONS)} rules found" in run(
        "promtool", "check", "rules", tmp_path / "r.yml"
    )


@pytest.mark.parametrize("row", ROWS)
def test_panels_ask_for_what_a_worker_serves(row):
    assert [problem for each in expressions(ROWS[row]) for problem in unserved(each)] == []


def test_every_metric_is_on_a_dashboard():
    shown = {name for each in EXPRESSIONS for name, _ in selectors(each)}
    served = [name for name in served_labels() if name.startswith("guardrail_")]
    family = re.compile("_(total|created|bucket|count|sum)$")
    assert {family.sub("", name) for name in served} - {family.sub("", n) for n in shown} == set()
