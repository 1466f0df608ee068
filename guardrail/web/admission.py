"""Let a request in and read its body, or refuse it before it has cost anything."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from guardrail.config.http import HttpSettings
from guardrail.gateway.bodies import RefusedError
from guardrail.web.access import has_token, is_loopback, is_own_host, is_same_origin

SMALL_BYTES = 16 * 1024
# Together, the bodies that are not small may weigh as much as this many of the largest.
_LARGEST_AT_ONCE = 4


class Admission:
    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self._limits = settings.limits
        self.is_closed = settings.token is None and not is_loopback(settings.host)
        self._places = settings.limits.concurrent_requests
        self._room = _LARGEST_AT_ONCE * settings.limits.body_bytes

    def require_open(self) -> None:
        if self.is_closed:
            raise RefusedError(403, "closed", "off loopback the API needs GUARDRAIL_HTTP_TOKEN")

    async def handle(
        self, request: web.Request, respond: Callable[[bytes], Awaitable[object]]
    ) -> object:
        """What `respond` makes of the body."""
        self._authorise(request)
        if (request.content_length or 0) > self._limits.body_bytes:
            raise self._too_large()
        if not self._places:
            raise _busy()
        self._places -= 1
        charged = 0
        try:
            content = request.content
            chunks, size = [], 0
            deadline = asyncio.get_running_loop().time() + self._limits.body_seconds
            # The length is not to be trusted: the body may be chunked or compressed.
            while not content.at_eof():
                chunks.append(chunk := await _next_chunk(request, deadline))
                size += len(chunk)
                if size > self._limits.body_bytes:
                    raise self._too_large()
                if size > SMALL_BYTES:
                    self._room -= size - charged
                    charged = size
                    if self._room < 0:
                        raise _busy()
            body = b"".join(chunks)
            chunks.clear()
            return await respond(body)
        finally:
            self._places += 1
            self._room += charged

    def _authorise(self, request: web.Request) -> None:
        self.require_open()
        if token := self._settings.token:
            if not has_token(request, token):
                message = "send the API's token as a bearer token or in x-api-key"
                raise RefusedError(401, "unauthorised", message)
        elif not is_own_host(request, self._settings):
            message = "with no token, Host must be a loopback name or one of http.allowed_hosts"
            raise RefusedError(403, "foreign_host", message)
        elif not is_same_origin(request):
            raise RefusedError(403, "foreign_origin", "another site's page may not use the API")

    def _too_large(self) -> RefusedError:
        message = f"a body may have {self._limits.body_bytes:,} bytes (http.limits.body_bytes)"
        return RefusedError(413, "too_large", message)


async def _next_chunk(request: web.Request, deadline: float) -> bytes:
    try:
        # Most bodies arrive with their headers, and need no timer.
        if chunk := request.content.read_nowait():
            return chunk
        async with asyncio.timeout_at(deadline):
            return await request.content.readany()
    except TimeoutError:
        message = "the body did not arrive in time (http.limits.body_seconds)"
        raise RefusedError(408, "too_slow", message) from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        message = "the body is cut short, or does not fit its Content-Encoding"
        raise RefusedError(400, "broken_body", message) from None


def _busy() -> RefusedError:
    # Not 503: LiteLLM can be set to take that for an outage, and to go on unguarded.
    return RefusedError(429, "busy", "too many requests at once; try again")
