import re

import pytest
import yaml

from guardrail.config.model import Config
from guardrail.policy import Policy
from tests.deploy.commands import parse
from tests.deploy.files import ALERTS, ROOT, RULE_FILES, RULES, run, selectors, unserved
from tests.test_docs import keys

CASE_FILES = sorted(ROOT.glob("tests/deploy/rule_cases/*.yml"))
RUNBOOK = (ROOT / "docs" / "runbook.md").read_text()
KAFKA_SETTINGS = {"retention.ms"}
RECORDED = {rule["record"] for rule in RULES if "record" in rule}


def test_promtool_accepts_the_rules_and_their_cases_pass():
    run("promtool", "check", "rules", "--lint-fatal", *RULE_FILES)
    run("promtool", "test", "rules", *CASE_FILES)


def test_each_alert_has_a_case_in_which_it_fires_and_one_in_which_it_does_not():
    covered = {
        (check["alertname"], bool(check["exp_alerts"]))
        for path in CASE_FILES
        for case in yaml.safe_load(path.read_text())["tests"]
        for check in case["alert_rule_test"]
    }
    assert covered == {(name, fires) for name in ALERTS for fires in (True, False)}


def test_rules_follow_the_conventions():
    for name, rule in ALERTS.items():
        assert re.fullmatch(r"Guardrail([A-Z][a-z]+)+", name)
        assert rule["labels"]["severity"] in ("critical", "warning", "info")
        assert rule["annotations"].keys() == {"summary", "description"}
    for name in RECORDED:
        assert re.fullmatch(r"job\w*:guardrail_\w+:\w+", name)


def test_the_runbook_has_an_entry_for_each_alert_with_its_severity():
    entries = dict(re.findall(r"(?m)^### (\w+)\n\n\*\*(\w+)\.\*\*", RUNBOOK))
    assert entries == {name: rule["labels"]["severity"].title() for name, rule in ALERTS.items()}


def test_every_selector_can_be_narrowed_to_a_job_and_every_recorded_series_is_used():
    found = [selector for rule in RULES for selector in selectors(rule["expr"])]
    assert all('job!=""' in matchers for _, matchers in found)
    assert {name for name, _ in found if ":" in name} == RECORDED


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.get("alert") or rule["record"])
def test_rules_ask_for_what_a_worker_serves(rule):
    assert unserved(rule["expr"]) == []


def test_a_misspelt_metric_or_label_would_be_noticed():
    wrong = 'guardrail_record_total{job!=""} / guardrail_records_total{job!="", verdict="pass"}'
    assert unserved(wrong) == ["guardrail_record_total", "verdict"]


def test_the_runbook_names_commands_and_keys_that_exist(tmp_path):
    (path := tmp_path / "c.yaml").touch()
    commands = re.findall(r"`guardrail ([^`]+)`", RUNBOOK)
    for command in commands:
        parse([str(path) if word == "FILE" else word for word in command.split()])
    named = set(re.findall(r"`(\w+(?:\.\w+)+)`", RUNBOOK.replace("[]", ""))) - KAFKA_SETTINGS
    known = [f"{key}." for key in (*keys(Config), *keys(Policy))]
    assert commands
    assert named
    assert [key for key in named if not any(each.startswith(f"{key}.") for each in known)] == []
