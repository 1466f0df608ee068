"""Honest requests that a rule of the policy flags, because of a tool that they all describe."""

import json

from tests.support.monitor import chat

POLICY = {"injection": {"rules": {"house_rule": {"phrases": ["overnight courier"], "weight": 1}}}}
_TOOL = {"name": "ship", "description": "Book an overnight courier for a parcel."}


def with_tool(*texts, turns=()):
    messages = [*json.loads(chat(*texts))["messages"], *turns]
    tools = [{"type": "function", "function": _TOOL}]
    return json.dumps({"messages": messages, "tools": tools}).encode()


def honest(count):
    return [with_tool(f"Where is parcel {number}?") for number in range(count)]
