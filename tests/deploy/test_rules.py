import re

import pytest
import yaml

from tests.deploy.files import ALERTS, ROOT, RULE_FILES, RULES, run, selectors, unserved

CASE_FILES = sorted(ROOT.glob("tests/deploy/rule_cases/*.yml"))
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
    page = (ROOT / "docs" / "runbook.md").read_text()
    entries = dict(re.findall(r"(?m)^### (\w+)\n\n\*\*(\w+)\.\*\*", page))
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
