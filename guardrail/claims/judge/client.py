"""One request to an OpenAI-compatible endpoint."""

import json
import time
from typing import Any

import httpx

from guardrail.claims.settings import JudgeSettings

_LONGEST_ANSWER = 4 * 1024 * 1024


class JudgeError(Exception):
    """Its message is a short code. What the endpoint said may quote the text, so it is dropped."""


def complete(settings: JudgeSettings, request: dict[str, Any]) -> str:
    url = httpx.URL(settings.url)
    url = url.copy_with(
        path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    )
    headers = {"content-type": "application/json"}
    if settings.api_key:
        headers["authorization"] = f"Bearer {settings.api_key.get_secret_value().strip()}"
    seconds = settings.timeout_seconds
    deadline, body = time.monotonic() + seconds, bytearray()
    try:
        content = json.dumps(request)
        with httpx.stream("POST", url, content=content, headers=headers, timeout=seconds) as reply:
            if reply.status_code != httpx.codes.OK:
                raise JudgeError(f"http_{reply.status_code}")
            for chunk in reply.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise JudgeError("timeout")
                if len(body) > _LONGEST_ANSWER:
                    raise JudgeError("bad_answer")
    except httpx.TimeoutException:
        raise JudgeError("timeout") from None
    except (httpx.HTTPError, UnicodeError):
        raise JudgeError("unreachable") from None
    try:
        return str(json.loads(body)["choices"][0]["message"]["content"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise JudgeError("bad_answer") from None
