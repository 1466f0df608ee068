"""Who may use the API."""

from aiohttp import web

from guardrail.api.access import has_token, is_loopback, is_own_host, is_same_origin
from guardrail.api.bodies import RefusedError
from guardrail.config.http import HttpSettings


class ApiAuth:
    """It raises `RefusedError` for a caller who may not use the API."""

    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self.is_closed = settings.token is None and not is_loopback(settings.host)

    def require_open(self) -> None:
        if self.is_closed:
            raise RefusedError(403, "closed", "off loopback the API needs GUARDRAIL_HTTP_TOKEN")

    def authorise(self, request: web.Request) -> None:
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
