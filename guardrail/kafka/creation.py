"""Create one topic, with enough replicas and with options under which it keeps what we write."""

from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from guardrail.config.model import TopicSettings
from guardrail.kafka.errors import StartupError
from guardrail.telemetry.logs import get_logger

_USUAL_REPLICAS = 3
_SEGMENT_MILLISECONDS = 600_000
_UNLIMITED = "-1"
_ANY_DIFFERENCE = str(2**63 - 1)
_OFFSETS_TOPIC = "__consumer_offsets"
_BAD_OPTIONS = (errors.InvalidConfigurationError, errors.PolicyViolationError)


class TopicSpec(NamedTuple):
    """A spec says how a topic is to be made if it is missing."""

    topic: str
    # It gets as many partitions as the first of these that exists.
    models: tuple[str, ...] = ()
    # None takes the model's.
    cleanup_policy: str | None = "delete"
    # None means `topics.retention_hours`.
    hours: float | None = None
    is_optional: bool = False
    # Its records carry their source's timestamps, so they may be old on arrival.
    is_sink: bool = False


async def create_topic(
    admin: Any, settings: TopicSettings, spec: TopicSpec, partitions: int, cleanup_policy: str
) -> None:
    """Raises `StartupError` if the broker refuses, and `KafkaError` if it is worth another try."""
    topic, replicas = spec.topic, settings.replication_factor or _USUAL_REPLICAS
    required = _required_options(settings, spec, cleanup_policy)
    overrides = _overrides(spec)
    while True:
        options = required | _in_sync(replicas) | overrides[0]
        try:
            new = NewTopic(topic, partitions, replicas, topic_configs=options)
            reply = await admin.create_topics([new])
        except (errors.IncompatibleBrokerVersion, AttributeError):
            # The embedded broker has no controller; it creates a topic on first mention.
            await admin.describe_topics([topic])
            return
        error = errors.for_code(reply.topic_errors[0][1])
        if error is errors.TopicAlreadyExistsError:
            return
        if error is errors.NoError:
            log = get_logger(topic=topic)
            log.info("topic created", partitions=partitions, replicas=replicas, **options)
            if not overrides[0]:
                log.warning("the broker's own limits on size and timestamps apply to the topic")
            return
        if error.retriable:
            raise error
        if error in _BAD_OPTIONS and len(overrides) > 1:
            del overrides[0]
        elif (
            error is errors.InvalidReplicationFactorError
            and not settings.replication_factor
            and replicas > 1
        ):
            # KRaft places replicas on brokers that are down, so it knows of too few.
            await _check_cluster_is_smaller(admin, topic, replicas)
            replicas -= 1
        else:
            # Some providers allow no unlimited retention.
            is_capped = error in _BAD_OPTIONS and required["retention.ms"] == _UNLIMITED
            advice = "set topics.retention_hours" if is_capped else "check the topics settings"
            raise StartupError(
                f"the topic {topic} is missing, and the broker would not create it"
                f" ({error.__name__}); create it yourself, or {advice}"
            )


def _required_options(
    settings: TopicSettings, spec: TopicSpec, cleanup_policy: str
) -> dict[str, str]:
    # Age goes by a record's timestamp, which a sink keeps. Any limit would expire some on arrival.
    is_unlimited = spec.is_sink and "retention_hours" not in settings.model_fields_set
    milliseconds = int((spec.hours or settings.retention_hours) * 3_600_000)
    options = {
        "cleanup.policy": cleanup_policy,
        "retention.ms": _UNLIMITED if is_unlimited else str(milliseconds),
        "max.message.bytes": str(settings.max_message_bytes),
    }
    if spec.cleanup_policy == "compact":
        # Compaction leaves the newest segment alone, which by default grows for a week.
        options["segment.ms"] = str(_SEGMENT_MILLISECONDS)
    return options


def _overrides(spec: TopicSpec) -> list[dict[str, str]]:
    """Options against broker defaults that lose records; then those to try if it refuses them."""
    size = {"retention.bytes": _UNLIMITED}
    if not spec.is_sink:
        return [size, {}]
    common = size | {"message.timestamp.type": "CreateTime"}
    limits = ("message.timestamp.before.max.ms", "message.timestamp.after.max.ms")
    before_kafka_3_6 = {"message.timestamp.difference.max.ms": _ANY_DIFFERENCE}
    return [common | dict.fromkeys(limits, _ANY_DIFFERENCE), common | before_kafka_3_6, {}]


def _in_sync(replicas: int) -> dict[str, str]:
    """A write waits for a majority. Of two, that would bear no outage, so the default applies."""
    return {} if replicas == 2 else {"min.insync.replicas": str(replicas // 2 + 1)}


async def _check_cluster_is_smaller(admin: Any, topic: str, replicas: int) -> None:
    """Raises if the brokers for so many replicas are only away, since the count is for good."""
    live = {broker["node_id"] for broker in (await admin.describe_cluster())["brokers"]}
    topics = {each["topic"]: each["partitions"] for each in await admin.describe_topics()}
    holders = {node for parts in topics.values() for each in parts for node in each["replicas"]}
    expected = len(live | holders)
    if _OFFSETS_TOPIC not in topics:
        # A new cluster serves no group until it has this many brokers.
        name = "offsets.topic.replication.factor"
        wanted = ConfigResource(ConfigResourceType.BROKER, str(min(live)), {name: None})
        (reply,) = await admin.describe_configs([wanted])
        expected = max(
            [expected, *(int(value) for _, value, *_ in reply.resources[0][-1] if value)]
        )
    if expected >= replicas:
        raise StartupError(
            f"the topic {topic} is missing, and only {len(live)} of the cluster's {expected}"
            " brokers are there to hold it; start again when all are, or set"
            " topics.replication_factor"
        )
