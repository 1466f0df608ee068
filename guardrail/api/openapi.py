"""The OpenAPI document."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from guardrail.api import models
from guardrail.api.models import Object
from guardrail.config.model import Config

CHECK = "/v1/check"
BATCH = "/v1/check/batch"
LITELLM = "/beta/litellm_basic_guardrail_api"

_OPERATIONS: dict[str, tuple[str, str, type, type]] = {
    CHECK: ("check", "Score and mask one payload", models.CheckRequest, models.CheckResult),
    BATCH: ("checkBatch", "Score and mask several", models.BatchRequest, models.BatchResult),
    LITELLM: ("litellm", "LiteLLM's guardrail API", models.LiteLlmCall, models.LiteLlmAnswer),
}
_REFUSALS = {
    400: "The body is not JSON, repeats a key, or is nested too deeply",
    401: "The token is missing or wrong",
    403: "The API is closed, or the request came from another site",
    404: "No policy has that name",
    408: "The body did not arrive in time",
    413: "The body or the batch is too large",
    415: "The body is compressed with neither gzip nor deflate",
    422: "The body does not fit the schema",
    429: "Too many requests at once",
    500: "An internal error; nothing was inspected",
    503: "The policy's own injection scorer is down",
}
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}


def document(config: Config) -> Object:
    components: Object = {"schemas": _schemas()}
    if config.http.token:
        components["securitySchemes"] = _SCHEMES
    return {
        "openapi": "3.1.0",
        "info": {"title": "Guardrail", "version": _version()},
        "paths": {path: {"post": _operation(*parts)} for path, parts in _OPERATIONS.items()},
        "components": components,
        "security": [{name: []} for name in components.get("securitySchemes", ())],
    }


@cache
def _version() -> str:
    return version("guardrail-stream")


@cache
def _schemas() -> Object:
    bodies = [models.Refusal, *(body for each in _OPERATIONS.values() for body in each[2:])]
    _, schemas = TypeAdapter.json_schemas(
        [(body, "validation", TypeAdapter[Any](body)) for body in bodies],
        ref_template="#/components/schemas/{model}",
    )
    return dict(schemas["$defs"])


def _operation(name: str, summary: str, asked: type, answered: type) -> Object:
    refusals = {
        str(status): {"description": meaning, **_content(models.Refusal)}
        for status, meaning in _REFUSALS.items()
    }
    return {
        "operationId": name,
        "summary": summary,
        "requestBody": {"required": True, **_content(asked)},
        "responses": {"200": {"description": "The decision", **_content(answered)}, **refusals},
    }


def _content(body: type) -> Object:
    schema = {"$ref": f"#/components/schemas/{body.__name__}"}
    return {"content": {"application/json": {"schema": schema}}}
