"""A real `guardrail run` process."""

import signal
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import clean_environment, free_port, wait_for


def http_get(url):
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except (URLError, ConnectionError):
        return None, ""


class WorkerProcess:
    def __init__(self, folder, config, **environment):
        name = uuid.uuid4().hex[:8]
        self._port = free_port()
        path, self._log = Path(folder, f"{name}.yaml"), Path(folder, f"{name}.log")
        path.write_text(yaml.safe_dump({**config, "http": {"port": self._port}}))
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "guardrail", "run", "-c", path],
                stdout=log,
                stderr=log,
                cwd=folder,
                env=clean_environment(**environment),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log
            return self.get("/readyz")[0] == 200

        wait_for(is_ready, "the worker to be ready")
        return self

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
