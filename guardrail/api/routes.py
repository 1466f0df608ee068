"""The routes of the API."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from guardrail.api import openapi
from guardrail.api.auth import ApiAuth
from guardrail.api.bodies import MOST_DECODED_BYTES, Model, RefusedError, parse, serialise
from guardrail.api.checks import check, check_many, in_slices
from guardrail.api.litellm.corrections import Outcome, new_id
from guardrail.api.litellm.request import LiteLlmRequest
from guardrail.api.litellm.response import LiteLlmResponse
from guardrail.api.models import (
    BatchRequest,
    CheckRequest,
    LiteLlmAnswer,
    LiteLlmCall,
    blocked,
    result_of,
)
from guardrail.api.pipelines import PolicyPipelines, policy_and_tenant
from guardrail.api.policies import Policies
from guardrail.api.recorder import Ledger
from guardrail.api.responses import JSON_HEADERS, refusal
from guardrail.api.scheduling import Scheduler, TooHeavyError, Turn
from guardrail.api.transfers import Transfers
from guardrail.config.model import Config
from guardrail.engine.reading import Payload
from guardrail.pipeline.executor import LARGE_BYTES
from guardrail.pipeline.metrics import Metrics
from guardrail.results import Decision
from guardrail.telemetry.logs import get_logger

_INTERNAL_ERROR = "internal_error"
# Each of LiteLLM's texts is inspected inside an object, which takes this many bytes.
_FEWEST_BYTES_A_TEXT, _MOST_BYTES_A_TEXT = 12, 50


class Api:
    def __init__(self, config: Config, metrics: Metrics, preloaded: Iterable[str] = ()) -> None:
        self.metrics = metrics
        self._admission = ApiAuth(config.http)
        self.is_closed = self._admission.is_closed
        self.policies = Policies(config, metrics, preloaded)
        limits = config.http.limits
        self.scheduler = Scheduler(limits.queue_seconds)
        too_large = f"a body may have {limits.body_bytes:,} bytes (http.limits.body_bytes)"
        self._transfers = Transfers(limits, JSON_HEADERS, too_large)
        # For a decoded body, and for the answer to a batch.
        self._most_bytes = max(2 * limits.body_bytes, MOST_DECODED_BYTES)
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
            self.scheduler.close()

    def _handler(self, route: Callable[[bytes, Turn], Awaitable[list[bytes]]]) -> Handler:
        def respond(request: web.Request, body: bytes) -> Awaitable[list[bytes]]:
            return self.scheduler.in_turn(request, len(body), partial(route, body))

        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                self._admission.authorise(request)
                return await self._transfers.handle(request, respond)
            except RefusedError as error:
                return refusal(error)
            except Exception as error:
                get_logger().error("a request failed", exc_info=error)
                return refusal(RefusedError(500, _INTERNAL_ERROR, "nothing was inspected"))

        return handle

    async def _document(self, _request: web.Request) -> web.Response:
        try:
            self._admission.require_open()
        except RefusedError as error:
            return refusal(error)
        return web.Response(
            body=serialise(openapi.document(self.policies.config)), headers=JSON_HEADERS
        )

    async def _parse(self, body: bytes, turn: Turn, model: type[Model]) -> Model:
        return await turn.run(lambda: parse(body, model, self._most_bytes))

    async def _guards(self, name: str | None) -> PolicyPipelines:
        return await self.policies.get(self.policies.config.http.policy if name is None else name)

    async def _check(self, body: bytes, turn: Turn) -> list[bytes]:
        asked = await self._parse(body, turn, CheckRequest)
        guards = await self._guards(asked.policy)
        turn.require(len(body), guards.may_be_slow)
        decision = await self.scheduler.check(turn, guards.main, asked.input, asked.channel)
        outcome = Outcome(guards, asked.tenant, asked.input, decision)
        self._ledger.count([outcome])
        return [serialise(result_of(outcome.id, decision))]

    async def _check_batch(self, body: bytes, turn: Turn) -> list[bytes]:
        """A large batch is inspected a slice at a time, and only its answer's bytes are kept."""
        asked = await self._parse(body, turn, BatchRequest)
        if len(asked.inputs) > (most := self.policies.config.http.limits.batch_inputs):
            message = f"inputs: a batch may have {most:,} (http.limits.batch_inputs)"
            raise RefusedError(413, "too_many_inputs", message)
        guards = await self._guards(asked.policy)
        turn.require(len(body), guards.may_be_slow)
        inputs: list[Payload] = asked.inputs  # type: ignore[assignment]
        is_large = len(body) > LARGE_BYTES
        slices = in_slices(inputs, LARGE_BYTES) if is_large else iter([inputs])

        def inspect() -> tuple[list[Outcome], bytes]:
            some = next(slices)
            pairs = zip(some, check_many(guards.main, some, asked.channel), strict=True)
            outcomes = [Outcome(guards, asked.tenant, *pair) for pair in pairs]
            results = [result_of(each.id, each.decision) for each in outcomes]
            return outcomes, serialise(results)[1:-1]

        answer = [b'{"results":[']
        while True:
            outcomes, results = await turn.run(inspect)
            self._ledger.count(outcomes)
            outcomes.clear()
            answer.append(results)
            if not (is_large and inputs):
                return [*answer, b"]}"]
            if sum(map(len, answer)) > self._most_bytes:
                message = f"an answer may have {self._most_bytes:,} bytes; send smaller batches"
                raise RefusedError(413, "too_large", message)
            answer.append(b",")
            await turn.pause()

    async def _litellm(self, body: bytes, turn: Turn) -> list[bytes]:
        """An error of ours blocks: LiteLLM can be set to go on unguarded after a status of 500."""
        guards = tenant = None
        try:
            call = await self._parse(body, turn, LiteLlmCall)
            settings = self.policies.config.http
            name, tenant = policy_and_tenant(settings, call.request_data)
            guards = await self._guards(name)
            texts = len(call.texts or ())
            # Wrapping so many would take far more memory than it takes to refuse them.
            if texts * _FEWEST_BYTES_A_TEXT > guards.policy.limits.text_bytes:
                return self._block(new_id(), "too_large", guards, tenant)
            size = len(body) + texts * _MOST_BYTES_A_TEXT
            answer = self._prompt if call.input_type == "request" else self._reply
            strict = settings.litellm.tool_call_pii == "block"
            return [serialise(await answer(turn, size, call, guards, tenant, strict))]
        except (RefusedError, TooHeavyError):
            raise
        except Exception as error:
            record_id = new_id()
            get_logger().error("a request failed", exc_info=error, id=record_id)
            return self._block(record_id, _INTERNAL_ERROR, guards, tenant)

    def _block(
        self, record_id: str, cause: str, guards: PolicyPipelines | None, tenant: str | None
    ) -> list[bytes]:
        if guards:
            decision = Decision.unreadable(guards.version, cause)
            self._ledger.count([Outcome(guards, tenant, "", decision, record_id)])
        return [serialise(blocked(record_id, cause))]

    async def _prompt(
        self,
        turn: Turn,
        size: int,
        call: LiteLlmCall,
        guards: PolicyPipelines,
        tenant: str | None,
        strict: bool,
    ) -> LiteLlmAnswer:
        def inspect() -> tuple[Outcome, LiteLlmAnswer]:
            prompt = LiteLlmRequest(call)
            outcome = Outcome(guards, tenant, prompt.payload, check(guards.main, prompt.payload))
            return outcome, prompt.answer(outcome, strict)

        turn.require(size, guards.may_be_slow)
        if turn.is_on_loop:
            prompt = LiteLlmRequest(call)
            decision = await self.scheduler.check(turn, guards.main, prompt.payload)
            outcome = Outcome(guards, tenant, prompt.payload, decision)
            answer = prompt.answer(outcome, strict)
        else:
            outcome, answer = await turn.run(inspect)
        self._ledger.count([outcome])
        return answer

    async def _reply(
        self,
        turn: Turn,
        size: int,
        call: LiteLlmCall,
        guards: PolicyPipelines,
        tenant: str | None,
        strict: bool,
    ) -> LiteLlmAnswer:
        eager = await self.scheduler.has_time_to_spare()
        ledger, key = self._ledger, (call.litellm_call_id, guards.pipeline, tenant)
        if (known := ledger.streams.peek(key)) and known.is_continued_by(call):
            turn.require(size + known.tool_call_bytes, known.guards.may_be_slow)
        else:
            turn.require(size, guards.may_be_slow)
            ledger.count_replies(filter(None, [ledger.streams.take(key)]))
        # A stream ends under the policy that it began with: what was sent can't be masked anew.
        reply = ledger.streams.take(key) or LiteLlmResponse(guards, tenant)
        try:
            return await turn.run(lambda: reply.answer(call, strict, eager))
        finally:
            if reply.is_withheld or not call.litellm_call_id:
                ledger.count_replies([reply])
            if call.litellm_call_id:
                ledger.count_replies(ledger.streams.keep(key, reply, size, time.monotonic()))
