"""Tokens for SASL OAUTHBEARER.

aiokafka does not re-authenticate. When a token expires the broker closes the connection, and the
next connection asks here for a token again.
"""

import asyncio
import base64
import time
from collections.abc import Callable
from urllib.parse import quote_plus

import aiohttp
from aiokafka.abc import AbstractTokenProvider

from guardrail.config.security import SaslSettings
from guardrail.kafka.errors import CredentialsError

_REQUEST_SECONDS = 4
_ASSUMED_LIFE_SECONDS = 60


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, sasl: SaslSettings) -> None:
        self._sasl = sasl

    def extensions(self) -> dict[str, str]:
        return self._sasl.extensions


class StoredToken(_Provider):
    """A token that something else keeps fresh, such as a projected service account token."""

    def __init__(self, sasl: SaslSettings, read: Callable[[], str]) -> None:
        super().__init__(sasl)
        self._read = read

    async def token(self) -> str:
        return self._read()


class IssuedToken(_Provider):
    """The client credentials grant of RFC 6749. A token is reused for half of its life."""

    def __init__(self, sasl: SaslSettings, client_secret: str) -> None:
        super().__init__(sasl)
        pair = f"{quote_plus(sasl.username or '')}:{quote_plus(client_secret)}"
        self._headers = {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        self._lock = asyncio.Lock()
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        async with self._lock:
            if (now := time.monotonic()) >= self._renew_at:
                self._token, life = await self._request()
                self._renew_at = now + life / 2
            return self._token

    async def _request(self) -> tuple[str, float]:
        form = {"grant_type": "client_credentials"}
        if self._sasl.scope:
            form["scope"] = self._sasl.scope
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=self._headers) as session,
                session.post(str(self._sasl.token_url), data=form, allow_redirects=False) as reply,
            ):
                why = f"it answered with status {reply.status}"
                if reply.status == 200:
                    grant = await reply.json(content_type=None)
                    token = grant["access_token"]
                    return str(token), float(grant.get("expires_in", _ASSUMED_LIFE_SECONDS))
        except (aiohttp.ClientError, OSError) as error:
            why = type(error).__name__
        except (ValueError, KeyError, TypeError):
            why = "its answer holds no access_token"
        raise CredentialsError(f"kafka.sasl.token_url: got no token ({why})")
