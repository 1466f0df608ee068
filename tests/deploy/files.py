"""The files under test, and the programs that read them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from guardrail.worker.metrics import new_registry
from tests.conftest import lacking
from tests.support.processes import clean_environment

ROOT = Path(__file__).parents[2]
STACK = ROOT / "deploy" / "compose"
RULE_FILES = sorted(ROOT.glob("dashboards/prometheus/*.yml"))
RULES = [
    rule
    for path in RULE_FILES
    for group in yaml.safe_load(path.read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
BOARDS = {
    path.name: json.loads(path.read_text())
    for path in sorted(ROOT.glob("dashboards/grafana/*.json"))
}


def _rows():
    """The panels of each row, by its title. Rows of one title in two dashboards are joined."""
    rows = {}
    for board in BOARDS.values():
        for panel in board["panels"]:
            if panel["type"] == "row":
                row = rows.setdefault(panel["title"], [])
            else:
                row.append(panel)
    return rows


ROWS = _rows()


def expressions(panels):
    return [target["expr"] for panel in panels for target in panel["targets"]]


def filled(expression, **variables):
    """As Grafana would send it, with All chosen for the variables that are not given."""
    everything = dict.fromkeys(("job", "instance", "pipeline"), ".+")
    values = {**everything, "__rate_interval": "2m", "__range": "1h", **variables}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expression)


def selectors(expression):
    """Each as (name, matchers). Fails on a series that is named without matchers."""
    found = re.findall(r"([\w:]*)\{(.*?)\}", expression)
    rest = re.sub(r"[\w:]*\{.*?\}", "", expression)
    assert not re.search(r"guardrail_|process_|\bup\b", rest), expression
    return found


def served_labels():
    """The label names of every series that a worker can serve, by the series' name."""
    registry = new_registry()
    # A labelled metric shows no sample until it is used, and has no public list of its labels.
    declared = {
        name: {*getattr(collector, "_labelnames", ()), *["le"] * name.endswith("_bucket")}
        for name, collector in registry._names_to_collectors.items()
    }
    samples = (sample for family in registry.collect() for sample in family.samples)
    return {sample.name: set(sample.labels) for sample in samples} | declared


def unserved(expression):
    """The metrics and labels that the expression asks for, and that no worker serves."""
    served, problems = {**served_labels(), "up": set()}, []
    for name, matchers in selectors(expression):
        if name and ":" not in name:
            labels = set(re.findall(r'(\w+)(?:=|!=|=~|!~)"', matchers)) - {"job", "instance"}
            problems += sorted(labels - served[name]) if name in served else [name]
    return problems


def program(name):
    """From PATH, or from where .ci/run installs it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    found = shutil.which(name) or shutil.which(name, path=cache / "guardrail" / "tools" / "bin")
    return found or lacking(f"{name} is not installed; .ci/run installs it")


def run(name, *arguments, succeeds=True, **environment):
    done = subprocess.run(
        [program(name), *arguments],
        capture_output=True,
        text=True,
        timeout=120,
        env=clean_environment(**environment),
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr
