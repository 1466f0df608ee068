"""Read a batch of payloads, and have the detectors scan their texts.

A payload in which nothing is found costs an outline, to look up its plan, and no other object.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cython

from guardrail.detectors.injection.findings import Channel
from guardrail.engine.batch import CHANNELS
from guardrail.engine.cache import Cache
from guardrail.engine.channels import PlaceRules
from guardrail.engine.reading import Payload, add_source, examine
from guardrail.engine.scanner import Scanner
from guardrail.engine.scans import Scan
from guardrail.engine.scoring import Outage
from guardrail.kernel.arrays import Buffer, Ints, Texts
from guardrail.kernel.types import Flag, Int
from guardrail.payloads import decoding, media
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import Document
from guardrail.payloads.json_reader import JsonReader
from guardrail.payloads.shapes import Place, Shape, shape_of
from guardrail.policy import Policy

_BYTES_PER_PLACE = 200
_SHORTEST_UNKNOWN_FILE = cython.declare(Int, media.SHORTEST_UNKNOWN)


class Analysis(NamedTuple):
    """This is what a batch of payloads holds. A payload that it does not list is clean."""

    # By the index of the payload.
    documents: dict[int, Document | UnreadableError]
    # By the number of the text, which counts on from the `first` of its part.
    scans: dict[int, Scan]


@cython.final
@cython.cclass
class _Plan:
    """It lists the texts to scan in the payloads of one shape."""

    shape: Shape
    is_json: Flag
    # Whether such a payload may matter although no detector finds anything.
    needs_document: Flag
    # The number of each text, times four, plus its channel.
    texts: Ints

    def __init__(self, shape: Shape, channel_of: Callable[[Place], Channel | None]) -> None:
        self.shape, self.is_json, self.texts = shape, shape.is_json, Ints()
        self.needs_document = bool(shape.names_files or shape.fragment)
        holders = {shape.parts[at[0]].first + at[1] for it in shape.parts if (at := it.holder)}
        for part in shape.parts:
            for number, place in enumerate(part.places, part.first):
                if number not in holders:
                    self.texts.append(4 * number + CHANNELS.index(channel_of(place)))

    @cython.cfunc
    def learn(self, first: Int, scans: dict[int, Scan]) -> None:
        """Leave out the keys and roles that were clean in one payload: they are the same in all."""
        texts, variables = Ints(), self.shape.variables
        for index in range(self.texts.size):
            number = self.texts.items[index] >> 2
            if number in variables or first + number in scans:
                texts.append(self.texts.items[index])
        self.texts = texts


@cython.final
@cython.cclass
class Analyser:
    """It keeps a plan for each shape that it has seen lately. Threads may share it."""

    scanner: Scanner = cython.declare(object, visibility="readonly")
    _policy: Policy
    _rules: PlaceRules
    _plans: Cache

    def __init__(self, policy: Policy) -> None:
        self._policy, self._rules = policy, PlaceRules(policy)
        for_plans = policy.limits.cache_bytes // 4
        self._plans = Cache(for_plans)
        self.scanner = Scanner(policy, Cache(policy.limits.cache_bytes - for_plans))

    def analyse(
        self, payloads: list[Payload], role: Channel, as_text: Flag, every: Flag, outage: Outage
    ) -> Analysis:
        """With `every`, a clean payload gets a document too."""
        every = every or self._rules.reach_every_text
        batch = _PayloadBatch(payloads, self._policy, as_text)
        numbers, channels = Ints(), Ints()
        new: dict[tuple[str, bytes], tuple[_Plan, int]] = {}
        for index in range(len(payloads)):
            if index in batch.documents:
                continue
            first = batch.firsts.items[index]
            try:
                key = role, batch.reader.outline(index)
                plan: _Plan | None = self._plans.get(key)
                is_new: Flag = plan is None
                if plan is None:
                    plan = new[key][0] if key in new else self._plan(key[1], role)
                batch.admit(index, plan, every)
            except UnreadableError as error:
                batch.documents[index] = error.with_traceback(None)
                continue
            if is_new and key not in new:
                new[key] = plan, first
            for at in range(plan.texts.size):
                numbers.append(first + (plan.texts.items[at] >> 2))
                channels.append(plan.texts.items[at] & 3)
        scans = self.scanner.scan_listed(batch.texts, numbers, channels, outage)
        for key, (plan, first) in new.items():
            size = len(key[1]) + _BYTES_PER_PLACE * (plan.texts.size + 4)
            plan.learn(first, scans)
            self._plans.keep(key, plan, size)
        batch.add_documents(scans)
        return Analysis(batch.documents, scans)

    @cython.cfunc
    def _plan(self, outline: bytes, role: Channel) -> _Plan:
        return _Plan(shape_of(outline, role, self._policy.limits.depth), self._rules.channels())


@cython.final
@cython.cclass
class _PayloadBatch:
    reader: JsonReader
    texts: Texts
    firsts: Ints
    documents: dict[int, Document | UnreadableError]
    _payloads: list[Payload]
    _policy: Policy
    _text_bytes: Int
    _sources: Texts
    _sizes: Ints
    _as_text: Ints
    _shapes: list[Shape | None]

    def __init__(self, payloads: list[Payload], policy: Policy, as_text: Flag) -> None:
        limits = policy.limits
        self._payloads, self._policy, self._text_bytes = payloads, policy, limits.text_bytes
        self.documents, self._shapes = {}, [None] * len(payloads)
        room: Int = 0
        for payload in payloads:
            room += min(len(payload), self._text_bytes) if isinstance(payload, (bytes, str)) else 0
        self._sources, self._sizes, self._as_text = Texts(Buffer(room * 3 // 2)), Ints(), Ints()
        for index, payload in enumerate(payloads):
            self._as_text.append(as_text and isinstance(payload, (bytes, str)))
            try:
                self._sizes.append(add_source(self._sources, payload, self._text_bytes, limits))
            except UnreadableError as error:
                self.documents[index] = error.with_traceback(None)
                self._sizes.append(0)
                self._sources.add(0, 0)
        self.reader = JsonReader(self._sources, self._as_text)
        self.texts, self.firsts = self.reader.texts, self.reader.firsts

    @cython.cfunc
    def admit(self, index: Int, plan: _Plan, every: Flag) -> None:
        """Raise `UnreadableError` if the payload is refused, and keep its files from the detectors."""
        payload, self._shapes[index] = self._payloads[index], plan.shape
        if not plan.is_json and isinstance(payload, bytes) and decoding.is_binary(payload):
            raise UnreadableError("binary")
        if every or plan.needs_document or self._may_hold_long_files(index):
            document = self.documents[index] = self._document(index, True)
            document.abbreviate_media()
            for (part, at), shown in document.abbreviations.items():
                self.texts.replace(part.first + at, shown.text)

    @cython.cfunc
    def add_documents(self, scans: dict[int, Scan]) -> None:
        """Make a document of each payload in which something was found."""
        are_unusual: dict[int, bool] = {}
        index: Int = 0
        number: Int
        for number in sorted(scans):
            while self.firsts.items[index + 1] <= number:
                index += 1
            are_unusual[index] = are_unusual.get(index) or scans[number].is_unusual
        for index, is_unusual in are_unusual.items():
            try:
                if index not in self.documents:
                    self.documents[index] = self._document(index, is_unusual)
            except UnreadableError as error:
                self.documents[index] = error.with_traceback(None)

    @cython.cfunc
    def _document(self, index: Int, is_unusual: Flag) -> Document:
        payload = self._payloads[index]
        source = payload if type(payload) is str else self._sources.text(index)
        document = Document(self.reader, index, self._shapes[index], source)
        if is_unusual:
            examine(document, self._sizes.items[index], self._policy, self._as_text.items[index])
        return document

    @cython.cfunc
    def _may_hold_long_files(self, index: Int) -> Flag:
        if self._sizes.items[index] > self._text_bytes:
            return True
        for number in range(self.firsts.items[index], self.firsts.items[index + 1]):
            start, end = self.texts.starts.items[number], self.texts.ends.items[number]
            if end - start >= _SHORTEST_UNKNOWN_FILE:
                if media.has_a_long_run(self.texts.buffer.store, start, end):
                    return True
        return False
