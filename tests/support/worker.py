"""A real `guardrail run` process."""

import json
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import clean_environment, free_port, wait_for

_ROOT = Path(__file__).parents[2]


def http_get(url):
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError:
        return None, ""


class WorkerProcess:
    def __init__(
        self, folder, config, *options, module="guardrail", roles=("relay",), **environment
    ):
        """With no `roles`, all run."""
        options = [*(f"--role={role}" for role in roles), *options]
        name = uuid.uuid4().hex[:8]
        self.path, self._log = Path(folder, f"{name}.yaml"), Path(folder, f"{name}.log")
        self._port = free_port()
        self.config = {**config, "http": {"port": self._port}}
        self.path.write_text(yaml.safe_dump(self.config))
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, "run", "-c", self.path, *options],
                stdout=log,
                stderr=log,
                cwd=folder,
                env=clean_environment(PYTHONPATH=str(_ROOT), **environment),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_until_ready(self, seconds=60):
        def is_ready():
            assert self.process.poll() is None, self.log
            return self.get("/readyz")[0] == 200

        wait_for(is_ready, "the worker to be ready", seconds)
        return self

    def logged(self, event):
        """The log entries that mention `event`."""
        lines = self.log.splitlines()
        return [json.loads(line) for line in lines if event in line and line.endswith("}")]

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(40)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        return http_get(f"http://127.0.0.1:{self._port}{path}")

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )
