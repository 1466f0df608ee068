"""Reach the broker, and create the topics that are missing."""

import asyncio
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    IncompatibleBrokerVersion,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from guardrail.config.model import Config, KafkaSettings
from guardrail.monitoring.logs import get_logger

_CONNECT_SECONDS = 10
_PROBE_SECONDS = 5
_CREATE_SECONDS = 30
_USUAL_REPLICAS = 3


class StartupError(Exception):
    """The worker can't start. The message is complete and safe to print."""


def connection(kafka: KafkaSettings) -> dict[str, Any]:
    """The arguments that every Kafka client of ours takes."""
    return {"bootstrap_servers": list(kafka.bootstrap_servers), "client_id": kafka.group}


class Cluster:
    def __init__(self, config: Config, kafka: KafkaSettings) -> None:
        self._config = config
        self._servers = ", ".join(kafka.bootstrap_servers)
        self._admin = AIOKafkaAdminClient(**connection(kafka))

    async def connect(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._admin.start()
        except (KafkaError, OSError):
            raise StartupError(
                f"no Kafka broker answers at {self._servers}; check kafka.bootstrap_servers"
            ) from None

    async def close(self) -> None:
        await self._admin.close()

    async def is_reachable(self) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._admin.describe_topics([])
        except (KafkaError, OSError):
            return False
        return True

    async def create_missing_topics(self) -> None:
        """Where all exist, this only reads metadata, which needs no admin right."""
        try:
            async with asyncio.timeout(_CREATE_SECONDS):
                await self._create_missing_topics()
        except (KafkaError, OSError) as error:
            raise StartupError(
                f"reached {self._servers}, but could not look up or create topics"
                f" ({type(error).__name__}); check that the brokers' advertised addresses"
                " can be reached from here"
            ) from None

    async def _create_missing_topics(self) -> None:
        settings = self._config.topics
        # Asking for topics by name would have the broker create them with its own defaults.
        partitions = {
            topic["topic"]: len(topic["partitions"])
            for topic in await self._admin.describe_topics()
        }
        pipelines = self._config.pipelines
        sources = {each.sink: each.source for each in pipelines if each.sink}
        wanted = [settings.quarantine, *(each.source for each in pipelines), *sources]
        if settings.unreadable == "copy":
            wanted += [settings.unreadable_topic(each.name) for each in pipelines if each.sink]
        for topic in dict.fromkeys(wanted):
            if topic in partitions:
                continue
            # In a chain of pipelines, the model is the nearest topic upstream that was there.
            model = topic
            while model in sources and model not in partitions:
                model = sources[model]
            if model in partitions:
                await self._create(topic, partitions[model], await self._cleanup_policy(model))
            else:
                await self._create(topic, settings.partitions, "delete")

    async def _create(self, topic: str, partitions: int, cleanup_policy: str) -> None:
        settings = self._config.topics
        brokers = len((await self._admin.describe_cluster())["brokers"])
        replicas = settings.replication_factor or min(_USUAL_REPLICAS, brokers)
        options = {
            "cleanup.policy": cleanup_policy,
            "retention.ms": str(settings.retention_hours * 3_600_000),
            "max.message.bytes": str(settings.max_message_bytes),
        }
        try:
            new = NewTopic(topic, partitions, replicas, topic_configs=options)
            reply = await self._admin.create_topics([new])
        except (IncompatibleBrokerVersion, AttributeError):
            # The embedded broker has no controller; it creates a topic on first mention.
            await self._admin.describe_topics([topic])
            return
        _, code, *_ = reply.topic_errors[0]
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise StartupError(
                f"the topic {topic} is missing, and the broker would not create it"
                f" ({for_code(code).__name__}); create it yourself, or check the topics settings"
            )
        if not code:
            get_logger().info(
                "topic created", topic=topic, partitions=partitions, replicas=replicas, **options
            )

    async def _cleanup_policy(self, topic: str) -> str:
        """The sink of a compacted source must be compacted too, or old keys would expire."""
        wanted = ConfigResource(ConfigResourceType.TOPIC, topic, {"cleanup.policy": None})
        try:
            (reply,) = await self._admin.describe_configs([wanted])
        except IncompatibleBrokerVersion:
            return "delete"
        *_, entries = reply.resources[0]
        return str(entries[0][1]) if entries else "delete"
