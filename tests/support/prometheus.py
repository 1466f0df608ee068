"""Prometheus and Alertmanager on loopback, with the Compose stack's settings and our rules."""

import json
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.support.processes import ServerProcess, free_port
from tests.support.worker import http_get

_ROOT = Path(__file__).parents[2]
_STACK = _ROOT / "deploy" / "compose"


class _Server(ServerProcess):
    def __init__(self, log, *command):
        self.address = f"127.0.0.1:{free_port()}"
        super().__init__([*command, f"--web.listen-address={self.address}"], log)

    def answers(self):
        return http_get(f"http://{self.address}/-/ready")[0] == 200

    def _get(self, path, **parameters):
        status, body = http_get(f"http://{self.address}{path}?{urlencode(parameters)}")
        assert status == 200, (body, parameters)
        return json.loads(body)


class Alertmanager(_Server):
    def __init__(self, program, folder):
        super().__init__(
            folder / "alertmanager.log",
            program,
            f"--config.file={_STACK / 'alertmanager.yml'}",
            f"--storage.path={folder / 'alertmanager'}",
            # It would otherwise listen for peers on every interface.
            "--cluster.listen-address=",
        )

    def groups(self):
        """The alerts that would go out together, as a list for each notification."""
        return [group["alerts"] for group in self._get("/api/v2/alerts/groups")]


class Prometheus(_Server):
    def __init__(self, program, folder, targets, alertmanager):
        config = yaml.safe_load((_STACK / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(folder / "*.rules")]
        for rules in _ROOT.glob("dashboards/prometheus/*.yml"):
            # The spike alert would outlast its spike by two minutes. Its rule cases cover that.
            (folder / f"{rules.stem}.rules").write_text(rules.read_text().replace("[2m]", "[5s]"))
        config["alerting"]["alertmanagers"] = [{"static_configs": [{"targets": [alertmanager]}]}]
        (job,) = config["scrape_configs"]
        job["static_configs"] = [{"targets": targets}]
        path = folder / "prometheus.yml"
        path.write_text(yaml.safe_dump(config))
        super().__init__(
            folder / "prometheus.log",
            program,
            f"--config.file={path}",
            f"--storage.tsdb.path={folder / 'prometheus'}",
        )

    def query(self, expression):
        """Each series as (labels, value)."""
        found = self._get("/api/v1/query", query=expression)["data"]["result"]
        return [(each["metric"], float(each["value"][1])) for each in found]

    def label_values(self, selector, label):
        return self._get(f"/api/v1/label/{label}/values", **{"match[]": selector})["data"]

    def rules(self):
        groups = self._get("/api/v1/rules")["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]
