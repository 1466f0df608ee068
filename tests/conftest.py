import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import apache_kafka
from tests.support.brokers import either_broker
from tests.support.client import Client
from tests.support.line import Line
from tests.support.secured_kafka import SecuredKafka

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_data" in item.fixturenames:
            item.add_marker("data")


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        lacking("the labelled data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if missing := apache_kafka.missing_programs():
        lacking(f"Apache Kafka needs {' and '.join(missing)}")
    with SecuredKafka(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def kafka(broker):
    return Client(broker.address)


@pytest.fixture
def line(kafka, tmp_path):
    with ExitStack() as stack:
        yield Line(kafka, tmp_path, stack)


__all__ = ["either_broker"]
