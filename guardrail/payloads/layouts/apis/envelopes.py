"""These are the keys under which applications and log shippers put a call to a model."""

from guardrail.payloads.layouts.specs import BODY, OTHER, TURNS, ApiTable, each

TABLE = ApiTable(
    envelope={
        **each("body request response payload data log", BODY),
        **each("request_body response_body requestBody responseBody", BODY),
        "message": TURNS,
        # Whatever is in here, the application may have had it from a user.
        "metadata": OTHER,
    },
)
