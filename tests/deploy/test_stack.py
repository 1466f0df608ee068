"""The image and the Compose stack, as far as they can be checked without a container engine."""

import asyncio
import json
import random
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path, PurePosixPath

import pytest
import yaml
from aiohttp.test_utils import TestServer

from deploy.compose import traffic
from guardrail import Guard
from guardrail.api.operations import endpoints_of, operations_application
from guardrail.config.loading import load
from guardrail.worker.metrics import new_registry
from tests.deploy.commands import check, parse, statuses
from tests.deploy.files import BOARDS, ROOT, RULE_FILES, STACK, run
from tests.support.processes import clean_environment

DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", "")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def instruction(name):
    """Its last use, which is in the final stage."""
    return re.findall(rf"(?m)^{name} (.*)", DOCKERFILE)[-1]


@pytest.fixture(scope="module")
def services():
    text = run("docker-compose", "--file", STACK / "compose.yml", "config", "--format=json")
    return json.loads(text)["services"]


def on_host(service, path):
    """Where a path in the container comes from."""
    (mount,) = [
        each for each in service["volumes"] if PurePosixPath(path).is_relative_to(each["target"])
    ]
    return Path(mount["source"], PurePosixPath(path).relative_to(mount["target"]))


def test_the_stack_is_whole_and_published_on_loopback_only(services):
    assert services.keys() == {
        "kafka",
        "worker",
        "traffic",
        "prometheus",
        "alertmanager",
        "grafana",
    }
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service["volumes"]]
    for mount in (each for each in mounts if each["type"] == "bind"):
        assert Path(mount["source"]).exists()
        assert mount["read_only"]


@pytest.fixture(scope="module")
def variables(services):
    """The worker's environment."""
    of_the_image = dict(re.findall(r"(GUARDRAIL_\w+)=(\S+)", instruction("ENV")))
    return of_the_image | services["worker"]["environment"]


@pytest.fixture(scope="module")
def config(variables):
    return load(STACK / "worker" / "guardrail.yaml", variables)


def test_the_workers_command_and_configuration_pass(services, variables):
    *command, inside = json.loads(instruction("CMD"))
    path = on_host(services["worker"], inside)
    assert path == STACK / "worker" / "guardrail.yaml"
    parse([*command, str(path)])
    assert "1 of 1 examples pass" in check(path, variables)


def test_the_published_port_gives_the_api_and_the_console_to_their_tokens(config):
    assert statuses(config, "trial-http-token") == {"metrics": 200, "api": 200, "console": 401}
    assert statuses(config, "trial-review-token") == {"metrics": 200, "api": 401, "console": 200}
    assert statuses(config, "trial-review-token", host="evil.example")["console"] == 403


@pytest.mark.parametrize(("ready", "codes"), [(True, [0, 0]), (False, [0, 1])])
def test_the_image_asks_for_health_and_the_stack_for_readiness(services, ready, codes):
    checks = (
        json.loads(instruction("HEALTHCHECK").partition(" CMD ")[2]),
        services["worker"]["healthcheck"]["test"][1:],
    )

    async def exit_codes():
        endpoints = endpoints_of(new_registry(), unready=lambda: [] if ready else ["starting"])
        async with TestServer(operations_application(endpoints)) as server:
            port, found = str(server.port), []
            for _python, option, code in checks:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, option, code.replace("8080", port)),
                    env=clean_environment(GUARDRAIL_HTTP__PORT=port),
                )
                found.append(await process.wait())
            return found

    assert asyncio.run(exit_codes()) == codes


def test_the_services_know_each_others_addresses(services, config):
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    published = f"127.0.0.1:{services['kafka']['ports'][0]['published']}"
    assert re.findall(r"://([^,]+)", listeners) == [*config.kafka.bootstrap_servers, published]
    alertmanager = f"http://alertmanager:{services['alertmanager']['ports'][0]['target']}"
    assert config.monitor.notify.alertmanager_url.get_secret_value() == alertmanager
    assert services["traffic"]["command"] == ["--brokers", *config.kafka.bootstrap_servers]
    (job,) = yaml.safe_load((STACK / "prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"worker:{config.http.port}"]}]


def test_prometheus_and_alertmanager_accept_their_files_and_find_the_rules(services):
    path = on_host(services["prometheus"], "/etc/prometheus/prometheus.yml")
    run("promtool", "check", "config", "--syntax-only", path)
    (pattern,) = yaml.safe_load(path.read_text())["rule_files"]
    rules = on_host(services["prometheus"], pattern)
    assert sorted(rules.parent.glob(rules.name)) == RULE_FILES
    path = on_host(services["alertmanager"], "/etc/alertmanager/alertmanager.yml")
    run("amtool", "check-config", path)


def test_grafana_is_given_the_dashboards_and_prometheus(services):
    grafana = services["grafana"]

    def provisioned(kind):
        (path,) = on_host(grafana, f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(path.read_text())

    (provider,) = provisioned("dashboards")["providers"]
    assert {path.name for path in on_host(grafana, provider["options"]["path"]).iterdir()} == {
        *BOARDS
    }
    home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert on_host(grafana, home).is_file()
    (source,) = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    scraping = yaml.safe_load((STACK / "prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def test_the_image_runs_as_the_charts_user_and_has_no_extras_unless_asked(services):
    chart = ROOT / "deploy" / "helm" / "guardrail"
    context = yaml.safe_load((chart / "values.yaml").read_text())["defaults"]["podSecurityContext"]
    assert context["runAsUser"] > 0
    assert instruction("USER") == f"{context['runAsUser']}:{context['runAsGroup']}"
    assert set(re.findall(r"ARG EXTRAS=(.*)", DOCKERFILE)) == {'""'}
    assert services["worker"]["build"]["args"] == {"EXTRAS": ""}
    # It is under the AGPL.
    assert not [each for each in PROJECT["dependencies"] if "mupdf" in each.lower()]
    assert yaml.safe_load((chart / "Chart.yaml").read_text())["appVersion"] == PROJECT["version"]


def test_the_build_context_holds_what_the_package_is_built_from():
    admitted = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    assert {"guardrail", "pyproject.toml", PROJECT["readme"], "requirements.lock"} <= {*admitted}
    assert all((ROOT / name).exists() for name in admitted)


@pytest.mark.parametrize(("attack_share", "actions"), [(0, {"pass"}), (1, {"block"})])
def test_the_generators_attacks_are_blocked_and_its_questions_pass(config, attack_share, actions):
    guard = Guard(config.policy("support"))
    dice = random.Random(1)
    found = Counter(guard.check(traffic.chat(dice, attack_share)).action for _ in range(300))
    assert found.keys() == actions
