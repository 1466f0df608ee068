"""The JSON formats of our own topics are built from these parts."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from guardrail.kafka.records import Message

# SQLite's integers end here, and Kafka's too.
Number = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Milliseconds = Annotated[int, Field(ge=0, lt=10**14)]


class Stored(BaseModel):
    """A stored value ignores unknown fields, so a later release may add some to its version."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    def as_message(self, topic: str, key: str, partition: int | None = None) -> Message:
        return Message(topic, key.encode(), self.model_dump_json().encode(), partition=partition)
