"""Who may use the console, and the headers that keep what it shows inert."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from guardrail.api.access import has_token, is_loopback, is_own_host, is_same_origin
from guardrail.api.bodies import RefusedError, serialise
from guardrail.api.responses import JSON_HEADERS, refusal
from guardrail.api.transfers import Transfers
from guardrail.config.http import HttpSettings
from guardrail.telemetry.logs import get_logger

BODY_BYTES = 1024 * 1024
_CONCURRENT_REQUESTS = 128
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as markup, even if our own script asks.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_DATA_HEADERS = JSON_HEADERS | _HEADERS


class ConsoleAuth:
    """It wraps the console's handlers, so that only a reviewer's own browser reaches them."""

    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        own = {"body_bytes": BODY_BYTES, "concurrent_requests": _CONCURRENT_REQUESTS}
        too_large = f"the console takes up to {BODY_BYTES:,} bytes at once"
        self._transfers = Transfers(
            settings.limits.model_copy(update=own), _DATA_HEADERS, too_large
        )

    def page(self, respond: Callable[[web.Request], web.Response]) -> Handler:
        """A link on another site may lead here, and it is the page that asks for the token."""

        async def handle(request: web.Request) -> web.Response:
            try:
                self._require_open(request)
                response = respond(request)
            except RefusedError as error:
                response = web.Response(status=error.status, text=f"{error}\n")
            response.headers.update(_HEADERS)
            return response

        return handle

    def data(self, respond: Callable[[bytes], Awaitable[object]]) -> Handler:
        return self.data_with_request(lambda _request, body: respond(body))

    def data_with_request(
        self, respond: Callable[[web.Request, bytes], Awaitable[object]]
    ) -> Handler:
        async def answer(request: web.Request, body: bytes) -> list[bytes]:
            return [serialise(await respond(request, body))]

        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                self._authorise(request)
                # No form can send this type, and another site's script must ask us first.
                if request.method == "POST" and request.content_type != "application/json":
                    raise RefusedError(415, "not_json", "send application/json")
                return await self._transfers.handle(request, answer)
            except RefusedError as error:
                return refusal(error, _DATA_HEADERS)
            except Exception as error:
                get_logger().error("a request of the console failed", exc_info=error)
                failure = RefusedError(500, "internal_error", "it failed; see the log")
                return refusal(failure, _DATA_HEADERS)

        return handle

    def _require_open(self, request: web.Request) -> None:
        settings = self._settings
        is_local = is_loopback(settings.host)
        if settings.review_token is None and (settings.token or not is_local):
            raise RefusedError(403, "closed", "the console is closed; set GUARDRAIL_REVIEW_TOKEN")
        # Off loopback we can't know our own names unless they are listed. The token suffices there.
        if (is_local or settings.allowed_hosts) and not is_own_host(request, settings):
            message = "Host must be a loopback name or one of http.allowed_hosts"
            raise RefusedError(403, "foreign_host", message)

    def _authorise(self, request: web.Request) -> None:
        self._require_open(request)
        if not is_same_origin(request):
            raise RefusedError(403, "foreign_origin", "another site's page may not use the console")
        if (token := self._settings.review_token) and not has_token(request, token):
            raise RefusedError(401, "unauthorised", "the console needs GUARDRAIL_REVIEW_TOKEN")
