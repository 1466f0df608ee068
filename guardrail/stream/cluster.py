"""Reach the broker, create the topics that are missing, and see where the sources end."""

import asyncio
from collections.abc import Collection
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    IncompatibleBrokerVersion,
    KafkaConnectionError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from guardrail.config.model import Config, KafkaSettings
from guardrail.monitoring.logs import get_logger
from guardrail.stream.connection import connection, diagnose
from guardrail.stream.errors import StartupError
from guardrail.stream.offsets import end_offsets
from guardrail.stream.scopes import Scope
from guardrail.stream.topics import Need, check_partitions, needed_topics

_CONNECT_SECONDS = 10
_PROBE_SECONDS = 5
_CREATE_SECONDS = 30
_USUAL_REPLICAS = 3
_SEGMENT_MILLISECONDS = 600_000


class Cluster:
    def __init__(self, config: Config, kafka: KafkaSettings, roles: Collection[str]) -> None:
        self._config = config
        self._roles = roles
        self._kafka = kafka
        self._servers = ", ".join(kafka.bootstrap_servers)
        self._admin: Any = None
        self._scope = Scope()

    async def connect(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._connect()
        except (KafkaError, OSError):
            raise StartupError(await diagnose(self._kafka)) from None

    async def close(self) -> None:
        if admin := self._admin:
            self._admin = None
            await self._scope.close(admin._client)

    async def source_ends(self) -> dict[str, dict[int, int]] | None:
        """Where each partition of each source ends; None if the broker does not answer."""
        sources = {each.source for each in self._config.pipelines if "relay" in self._roles}
        # The first try may only find that the broker has closed an idle or expired connection.
        for _ in range(2):
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    if self._admin is None:
                        await self._connect()
                    return await end_offsets(self._admin._client, sources)
            except (KafkaError, OSError):
                await self.close()
        get_logger().error("can't connect", reason=await diagnose(self._kafka))
        return None

    async def _connect(self) -> None:
        self._admin = AIOKafkaAdminClient(**connection(self._kafka))
        with self._scope.entered():
            await self._admin.start()
        if not self._admin._client.cluster.brokers():
            raise KafkaConnectionError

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
        for need in needed_topics(self._config, self._roles):
            if need.topic in partitions:
                continue
            model = next(filter(partitions.__contains__, need.models), None)
            # The sink of a compacted source must be compacted too, or old keys would expire.
            policy = need.cleanup_policy or (model and await self.cleanup_policy(model))
            count = partitions[model] if model else settings.partitions
            try:
                await self._create(need, count, policy or "delete")
            except StartupError as error:
                if not need.is_optional:
                    raise
                get_logger().warning("the monitor will lack a topic", reason=str(error))
        if "monitor" in self._roles:
            check_partitions(settings, partitions)

    async def _create(self, need: Need, partitions: int, cleanup_policy: str) -> None:
        settings, topic = self._config.topics, need.topic
        brokers = len((await self._admin.describe_cluster())["brokers"])
        replicas = settings.replication_factor or min(_USUAL_REPLICAS, brokers)
        options = {
            "cleanup.policy": cleanup_policy,
            "retention.ms": str(int((need.hours or settings.retention_hours) * 3_600_000)),
            "max.message.bytes": str(settings.max_message_bytes),
        }
        if need.cleanup_policy == "compact":
            # Compaction leaves the newest segment alone, which by default grows for a week.
            options["segment.ms"] = str(_SEGMENT_MILLISECONDS)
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

    async def cleanup_policy(self, topic: str) -> str | None:
        """None if we may not see it."""
        wanted = ConfigResource(ConfigResourceType.TOPIC, topic, {"cleanup.policy": None})
        try:
            (reply,) = await self._admin.describe_configs([wanted])
        except IncompatibleBrokerVersion:
            return "delete"
        *_, entries = reply.resources[0]
        return str(entries[0][1]) if entries else None
