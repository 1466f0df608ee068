import re
from pathlib import Path

import yaml

from guardrail.monitoring.metrics import Metrics

RULES = Path(__file__).parents[2] / "deploy" / "prometheus" / "alerts.yml"


def test_each_alert_is_described_and_asks_for_series_that_start_at_zero():
    metrics = Metrics()
    metrics.declare("p")
    metrics.show_lag("p", 0, 0)
    served = {sample.name for family in metrics.registry.collect() for sample in family.samples}
    page = (RULES.parents[2] / "docs" / "operations.md").read_text()
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]:
        asked = set(re.findall(r"guardrail_\w+", rule["expr"]))
        assert asked
        assert asked <= served
        assert rule["labels"]["severity"] in ("critical", "warning")
        assert rule["annotations"].keys() == {"summary", "description"}
        assert f"`{rule['alert']}`" in page
