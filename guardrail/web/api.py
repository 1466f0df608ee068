"""The routes of the API."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from guardrail.config.model import Config
from guardrail.gateway.bodies import Model, RefusedError, parse, serialise
from guardrail.gateway.checking import check, check_many
from guardrail.gateway.guards import Guards, policy_and_tenant
from guardrail.gateway.models import (
    BatchRequest,
    BatchResult,
    CheckRequest,
    CheckResult,
    LiteLlmAnswer,
    LiteLlmCall,
    Refusal,
    blocked,
    result_of,
)
from guardrail.gateway.outcomes import Outcome, new_id
from guardrail.gateway.prompts import Prompt
from guardrail.gateway.replies import Reply
from guardrail.monitoring.logs import get_logger
from guardrail.monitoring.metrics import Metrics
from guardrail.results import Decision
from guardrail.web import openapi
from guardrail.web.admission import SMALL_BYTES, Admission
from guardrail.web.ledger import Ledger
from guardrail.web.policies import Policies
from guardrail.web.scheduling import Scheduler

_INTERNAL_ERROR = "internal_error"
_HEADERS = {"Content-Type": "application/json", "X-Content-Type-Options": "nosniff"}
_MORE_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Api:
    def __init__(self, config: Config, metrics: Metrics, preloaded: Iterable[str] = ()) -> None:
        self.metrics = metrics
        self._admission = Admission(config.http)
        self.is_closed = self._admission.is_closed
        self.policies = Policies(config, metrics, preloaded)
        self._scheduler = Scheduler()
        self._ledger = Ledger(config, metrics)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(openapi.CHECK, self._handler(self._check)),
            web.post(openapi.BATCH, self._handler(self._check_batch)),
            web.post(openapi.LITELLM, self._handler(self._litellm)),
            web.get("/openapi.json", self._document),
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._ledger.running():
                yield
        finally:
            self._scheduler.close()

    def _handler(self, respond: Callable[[bytes], Awaitable[object]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                answer = await self._admission.handle(request, respond)
                return web.Response(body=serialise(answer), headers=_HEADERS)
            except RefusedError as error:
                return _refusal(error)
            except Exception as error:
                get_logger().error("a request failed", exc_info=error)
                return _refusal(RefusedError(500, _INTERNAL_ERROR, "nothing was inspected"))

        return handle

    async def _document(self, _request: web.Request) -> web.Response:
        try:
            self._admission.require_open()
        except RefusedError as error:
            return _refusal(error)
        return web.Response(
            body=serialise(openapi.document(self.policies.config)), headers=_HEADERS
        )

    async def _parse(self, body: bytes, model: type[Model]) -> Model:
        return await self._scheduler.run(len(body) <= SMALL_BYTES, lambda: parse(body, model))

    async def _guards(self, name: str | None) -> Guards:
        return await self.policies.get(self.policies.config.http.policy if name is None else name)

    async def _check(self, body: bytes) -> CheckResult:
        asked = await self._parse(body, CheckRequest)
        guards = await self._guards(asked.policy)
        decision = await self._scheduler.check(
            _is_quick(body, guards), guards.main, asked.input, asked.channel
        )
        outcome = Outcome(guards, asked.tenant, asked.input, decision)
        self._ledger.count([outcome])
        return result_of(outcome.id, decision)

    async def _check_batch(self, body: bytes) -> BatchResult:
        asked = await self._parse(body, BatchRequest)
        if len(asked.inputs) > (most := self.policies.config.http.limits.batch_inputs):
            message = f"inputs: a batch may have {most:,} (http.limits.batch_inputs)"
            raise RefusedError(413, "too_many_inputs", message)
        guards = await self._guards(asked.policy)

        def inspect() -> tuple[list[Outcome], list[CheckResult]]:
            decisions = check_many(guards.main, asked.inputs, asked.channel)
            pairs = zip(asked.inputs, decisions, strict=True)
            outcomes = [Outcome(guards, asked.tenant, *pair) for pair in pairs]
            return outcomes, [result_of(each.id, each.decision) for each in outcomes]

        outcomes, results = await self._scheduler.run(_is_quick(body, guards), inspect)
        self._ledger.count(outcomes)
        return {"results": results}

    async def _litellm(self, body: bytes) -> LiteLlmAnswer:
        """An error of ours blocks: LiteLLM can be set to go on unguarded after a status of 500."""
        guards = tenant = None
        try:
            call = await self._parse(body, LiteLlmCall)
            settings = self.policies.config.http
            name, tenant = policy_and_tenant(settings, call.request_data)
            guards = await self._guards(name)
            answer = self._prompt if call.input_type == "request" else self._reply
            return await answer(
                body, call, guards, tenant, settings.litellm.tool_call_pii == "block"
            )
        except RefusedError:
            raise
        except Exception as error:
            record_id = new_id()
            get_logger().error("a request failed", exc_info=error, id=record_id)
            if guards:
                decision = Decision.unreadable(guards.version, _INTERNAL_ERROR)
                self._ledger.count([Outcome(guards, tenant, "", decision, record_id)])
            return blocked(record_id, _INTERNAL_ERROR)

    async def _prompt(
        self, body: bytes, call: LiteLlmCall, guards: Guards, tenant: str | None, strict: bool
    ) -> LiteLlmAnswer:
        def inspect() -> tuple[Outcome, LiteLlmAnswer]:
            prompt = Prompt(call)
            outcome = Outcome(guards, tenant, prompt.payload, check(guards.main, prompt.payload))
            return outcome, prompt.answer(outcome, strict)

        if _is_quick(body, guards):
            prompt = Prompt(call)
            decision = await self._scheduler.check(True, guards.main, prompt.payload)
            outcome = Outcome(guards, tenant, prompt.payload, decision)
            answer = prompt.answer(outcome, strict)
        else:
            outcome, answer = await self._scheduler.run(False, inspect)
        self._ledger.count([outcome])
        return answer

    async def _reply(
        self, body: bytes, call: LiteLlmCall, guards: Guards, tenant: str | None, strict: bool
    ) -> LiteLlmAnswer:
        eager = await self._scheduler.has_time_to_spare()
        ledger, key = self._ledger, (call.litellm_call_id, guards.pipeline, tenant)
        known = ledger.streams.take(key)
        if known and not known.is_continued_by(call):
            ledger.count_replies([known])
            known = None
        # A stream ends under the policy that it began with: what was sent can't be masked anew.
        reply = known or Reply(guards, tenant)
        is_quick = _is_quick(body, reply.guards)
        answer = await self._scheduler.run(is_quick, lambda: reply.answer(call, strict, eager))
        if reply.is_withheld or not call.litellm_call_id:
            ledger.count_replies([reply])
        if call.litellm_call_id:
            ledger.count_replies(ledger.streams.keep(key, reply, len(body), time.monotonic()))
        return answer


def _is_quick(body: bytes, guards: Guards) -> bool:
    return len(body) <= SMALL_BYTES and not guards.may_be_slow


def _refusal(error: RefusedError) -> web.Response:
    refusal: Refusal = {"error": {"cause": error.cause, "message": str(error)}}
    headers = _HEADERS | _MORE_HEADERS.get(error.status, {})
    return web.Response(status=error.status, body=serialise(refusal), headers=headers)
