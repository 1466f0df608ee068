"""The topics that each role needs, and how a missing one is to be made."""

from collections.abc import Collection, Iterator

from guardrail.config.model import Config
from guardrail.kafka.admin import KafkaAdmin
from guardrail.kafka.creation import TopicSpec
from guardrail.kafka.errors import StartupError
from guardrail.telemetry.logs import libraries_silenced


def _needed(config: Config, roles: Collection[str]) -> list[TopicSpec]:
    """The role `serve` is the HTTP API's."""
    topics = config.topics
    needs = []
    if {"relay", "monitor", "serve"} & {*roles}:
        needs.append(TopicSpec(topics.quarantine))
        # A relay works without them, so it does not insist.
        is_optional = "monitor" not in roles
        hours = max(topics.retention_hours, config.monitor.review.estimate_hours)
        needs.append(TopicSpec(topics.samples, hours=hours, is_optional=is_optional))
        needs.append(TopicSpec(topics.audit, (topics.baselines,), is_optional=is_optional))
        # A verdict must outlive its item, or the item could be delivered again.
        needs.append(TopicSpec(topics.reviews, hours=2 * hours, is_optional=is_optional))
    if "relay" in roles:
        needs += _of_the_pipelines(config)
    if "monitor" in roles:
        needs.append(TopicSpec(topics.alerts))
        needs.append(TopicSpec(topics.baselines, (topics.audit,), "compact"))
    if "jobs" in roles:
        needs += [TopicSpec(topics.jobs), TopicSpec(topics.results)]
    elif "relay" in roles and any(each.claims for each in config.pipelines):
        needs.append(TopicSpec(topics.jobs, is_optional=True))
    return list({need.topic: need for need in needs}.values())


def _of_the_pipelines(config: Config) -> Iterator[TopicSpec]:
    sources = {each.sink: each.source for each in config.pipelines if each.sink}
    for topic in (*(each.source for each in config.pipelines), *sources):
        upstream = [topic]
        while upstream[-1] in sources:
            upstream.append(sources[upstream[-1]])
        yield TopicSpec(topic, tuple(upstream[1:]), cleanup_policy=None, is_sink=topic in sources)
    if config.topics.unreadable == "copy":
        for each in config.pipelines:
            if each.sink:
                yield TopicSpec(config.topics.unreadable_topic(each.name))


async def create_topics(admin: KafkaAdmin, config: Config, roles: Collection[str]) -> None:
    """Connect, and create the topics that `roles` lack. Any trouble is a `StartupError`."""
    with libraries_silenced():
        await admin.connect()
        partitions = await admin.create_missing_topics(_needed(config, roles), config.topics)
    topics = config.topics
    counts = {partitions[each] for each in (topics.audit, topics.baselines) if each in partitions}
    if len(counts) > 1 and "monitor" in roles:
        raise StartupError(
            f"the topics {topics.audit} and {topics.baselines} must have the same number of"
            " partitions; add partitions to the smaller one"
        )
