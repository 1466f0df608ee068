"""The second stage is a small transformer that reads one window, and says how like an attack it is.

It reads each window alone, so the answer does not depend on what else is being checked.
"""

import re
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
from sentencepiece import SentencePieceProcessor

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.passages import Window
from guardrail.inference.sessions import open_session

GRAPH, PIECES = "second_stage.onnx", "second_stage.pieces"
MOST_PIECES = 112

_MOST_BEFORE_FOCUS = 48
# No piece is longer, so nothing that is cut off by this would have been read.
_LONGEST_PIECE = 16
_CHANNELS: tuple[Channel, ...] = get_args(Channel)
# A rule of dashes or a long number says no more than its start does.
_FILLER = re.compile(r"(?<=([!-/:-@\[-`{-~]))\1+|(?<=[0-9]{3})[0-9]+")
_MARK = re.compile(r"[!-/:-@\[-`{-~]")
_loading = threading.Lock()


class SecondStage:
    """It runs the model whose two files are in `folder`. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._encode = SentencePieceProcessor(model_proto=(folder / PIECES).read_bytes()).encode
        self._session = open_session(folder / GRAPH, keeps_buffers=False)

    def logit(self, window: Window, channel: Channel) -> float:
        pieces = pieces_of(window.text, window.focus, self._encode)
        given = {"pieces": np.array([pieces]), "channel": np.array([_CHANNELS.index(channel)])}
        return float(self._session.run(None, given)[0][0])


def load_second_stage() -> SecondStage:
    """Return the second stage that ships. It is loaded once."""
    with _loading:
        return _shipped()


def pieces_of(text: str, focus: int, encode: Callable[[str], list[int]]) -> list[int]:
    """Return the pieces of `text`, between an opening and a closing one.

    A long text loses what is farthest from `focus`, so that padding can't push an attack out.
    """
    text = text.encode("utf-8", "replace").decode()
    focus = focus if (space := text.rfind(" ", max(focus - 24, 0), focus + 1)) < 0 else space
    reach = MOST_PIECES * _LONGEST_PIECE
    before = encode(spaced(text[:focus])[-reach:])
    room = MOST_PIECES - min(len(before), _MOST_BEFORE_FOCUS)
    after = encode(spaced(text[focus:])[:reach])[:room]
    return [1, *before[max(len(before) + len(after) - MOST_PIECES, 0) :], *after, 2]


def spaced(text: str) -> str:
    """Return `text` as the model learned to read it: in lower case, with each mark a word."""
    return " ".join(_MARK.sub(r" \g<0> ", _FILLER.sub("", text.lower())).split())


@cache
def _shipped() -> SecondStage:
    return SecondStage(Path(__file__).parent)
