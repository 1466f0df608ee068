"""Try a text against a policy. Nothing of it is counted, logged or stored."""

from dataclasses import asdict
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict

from guardrail.api.bodies import parse
from guardrail.api.policies import Policies
from guardrail.api.scheduling import Scheduler, Turn
from guardrail.console.showing import shortened, shown
from guardrail.detectors.injection.findings import score_of
from guardrail.engine.channels import ROLE_OF_CHANNEL
from guardrail.pipeline import Envelope, Pipeline
from guardrail.pipeline.quarantine import StoredReason
from guardrail.results import Channel

_MOST_MASKS = 200


class Trial(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    text: str
    policy: str
    channel: Channel = "user"


class Playground:
    """It runs a reviewer's text through a policy, and keeps nothing of it."""

    def __init__(self, policies: Policies, scheduler: Scheduler) -> None:
        self._policies = policies
        self._scheduler = scheduler

    async def check(self, request: web.Request, body: bytes) -> dict[str, Any]:
        """A trial takes its turn among the API's requests, and never runs on the loop."""

        async def inspect(turn: Turn) -> dict[str, Any]:
            turn.require(len(body), may_wait=True)
            trial = await turn.run(lambda: parse(body, Trial))
            pipelines = await self._policies.get(trial.policy)
            return await turn.run(lambda: _result(pipelines.main, trial))

        return await self._scheduler.in_turn(request, len(body), inspect)


def _result(pipeline: Pipeline, trial: Trial) -> dict[str, Any]:
    decision = pipeline.process([Envelope.of_call(trial.text)], trial.channel)[0].decision
    injection = pipeline.policy.injection
    reasons = [StoredReason.model_construct(**asdict(each)) for each in decision.reasons]
    return {
        "action": decision.action,
        "cause": decision.cause,
        "shadow": decision.shadow,
        "score": decision.score,
        "thresholds": {"flag": score_of(injection.flag_at), "block": score_of(injection.block_at)},
        "policy": decision.policy,
        "output": decision.output,
        "unscanned": decision.unscanned,
        "replaced": decision.replaced,
        "mask_count": len(decision.spans),
        "masks": [
            {**asdict(each), "quote": shortened(trial.text[each.start : each.end])}
            for each in decision.spans[:_MOST_MASKS]
        ],
        # The user's own text, so it may be shown as it came.
        **shown(trial.text if reasons else "", reasons, ROLE_OF_CHANNEL[trial.channel]),
    }
