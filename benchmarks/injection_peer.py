"""Ask StackOne's Defender about texts. As a script, this runs in the peers' environment."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple


class PeerVerdict(NamedTuple):
    """The peer flags a text whose risk it puts above `low`, and blocks one it does not allow."""

    flagged: bool
    blocked: bool


class PeerRun(NamedTuple):
    """These are the peer's verdicts in the order of the rows, and its cost once it was loaded."""

    verdicts: list[PeerVerdict]
    cpu_seconds_per_kb: float


def ask_peer(python: str, rows: Iterable[tuple[str, str]]) -> PeerRun:
    """Judge each pair of a text and its channel. `python` has the packages of peers.txt."""
    pairs = list(rows)
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false"}
    output = subprocess.check_output(
        [python, "-I", __file__], input=json.dumps(pairs), text=True, env=environment
    )
    verdicts, seconds = json.loads(output)
    kilobytes = sum(len(text.encode(errors="replace")) for text, _ in pairs) / 1000
    return PeerRun([PeerVerdict(*each) for each in verdicts], seconds / (kilobytes or 1))


def _refuse_the_network(event, _arguments):
    if event.startswith("socket."):
        raise RuntimeError(f"the peer tried to use the network: {event}")


def _defender():
    import onnxruntime
    from stackone_defender import create_prompt_defense

    # Idle threads would spin, and their time would be charged to the peer.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession = partial(onnxruntime.InferenceSession, sess_options=options)
    # It blocks nothing unless told to, as its quick start does. Its cleaned copy of a text changes
    # no verdict, and would only add to its time.
    defender = create_prompt_defense(
        block_high_risk=True, require_tier2=True, sanitize_content=False
    )
    defender.warmup_tier2()
    return defender


def _as_it_expects(text, channel):
    """It has one model for every channel, and is built for tool results as parsed values."""
    value = text
    if channel == "document" and text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
    # Its tokenizer refuses half a surrogate pair.
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def main():
    sys.addaudithook(_refuse_the_network)
    values = [_as_it_expects(text, channel) for text, channel in json.load(sys.stdin)]
    defender, verdicts = _defender(), []
    started = time.process_time()
    for number, value in enumerate(values, 1):
        result = defender.defend_tool_result(value, "tool")
        # It would carry on with its patterns alone, and look worse than it is.
        if "error" in (result.tier2_skip_reason or "").lower():
            sys.exit(f"the peer's model failed on row {number}")
        verdicts.append((result.risk_level != "low", not result.allowed))
    json.dump([verdicts, time.process_time() - started], sys.stdout)


if __name__ == "__main__":
    main()
