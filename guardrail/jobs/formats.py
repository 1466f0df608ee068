"""The records of the jobs topic and of the results topic. They are described in docs/jobs.md."""

import base64
import re
import string
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import to_json

from guardrail.config.problems import dotted, explain
from guardrail.jobs.errors import JobError
from guardrail.payloads.weighing import excess, short_members

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,127}")
# What a record is counted as if it does not say what it is.
UNKNOWN = "unknown"

# A job with the most items that it may list has fewer.
_MOST_JOB_VALUES = 100_000
_MOST_RESULT_VALUES = 400_000
_PROBLEMS_SHOWN = 3
_MOST_ITEMS = 10_000
_MOST_KEYS = 20
_LONGEST_KEY = 40
_Reference = Annotated[str, Field(min_length=1, max_length=4096)]


class _Part(BaseModel):
    """An unknown key is refused: a misspelt `strings` must not end as a verified redaction."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _is_no_flood_of_keys(cls, data: Any) -> Any:
        """Explaining each would hold up the event loop, which the relays share."""
        if isinstance(data, dict) and (
            len(data) > _MOST_KEYS or any(len(key) > _LONGEST_KEY for key in data)
        ):
            raise ValueError(f"unknown keys; choose from {', '.join(cls.model_fields)}")
        return data

    def __repr_args__(self) -> Iterator[Any]:
        return iter(())

    def _one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"set one of {', '.join(keys)}")


class JobFile(_Part):
    """A job's file is either inline or at a URL."""

    base64: str | None = None
    url: _Reference | None = None

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        self._one_of("base64", "url")
        return self


class JobEvidence(_Part):
    """This is a passage, or a file whose format is told by the ending of `id`, or else of `url`."""

    id: _Reference | None = None
    text: str | None = None
    base64: str | None = None
    url: _Reference | None = None
    title: str | None = None
    source: str | None = None
    date: str | None = None

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        self._one_of("text", "base64", "url")
        if self.text is None and (self.title or self.source or self.date):
            raise ValueError("title, source and date go with text")
        return self


class _Job(_Part):
    v: Literal[1] = 1
    id: str = Field(pattern=f"^{ID.pattern}$")
    expires_at: int | None = None

    def encoded(self) -> bytes:
        return to_json(self, exclude_none=True)


class RedactJob(_Job):
    """This job asks for a PDF to be redacted and verified."""

    kind: Literal["redact"] = "redact"
    source: JobFile
    destination: _Reference | None = None
    strings: tuple[str, ...] = Field(default=(), max_length=_MOST_ITEMS, fail_fast=True)
    pii: bool = True
    password_secret: _Reference | None = None
    dry_run: bool = False

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if not (self.pii or self.strings):
            raise ValueError("there is nothing to remove; name strings, or leave pii on")
        if not (self.pii or self.destination or self.dry_run):
            raise ValueError("a PDF that keeps its PII needs a destination: results are masked")
        return self


class ClaimsJob(_Job):
    """This job asks for a text's claims to be checked."""

    kind: Literal["claims"] = "claims"
    text: str | None = None
    claim: str | None = None
    source: JobFile | None = None
    evidence: tuple[JobEvidence, ...] = Field(default=(), max_length=_MOST_ITEMS, fail_fast=True)
    pack: _Reference | None = None
    pipeline: _Reference | None = None

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        self._one_of("text", "claim", "source")
        if bool(self.evidence) == bool(self.pack):
            raise ValueError("give either evidence or the name of a pack")
        return self


Job = RedactJob | ClaimsJob
KINDS: dict[str, type[Job]] = {"redact": RedactJob, "claims": ClaimsJob}


class JobPosition(BaseModel):
    """This is where a job is on its topic."""

    partition: int
    offset: int


class JobOutcome(BaseModel):
    """This is what the work on a job came to."""

    model_config = ConfigDict(frozen=True, extra="ignore", hide_input_in_errors=True)

    outcome: Literal["done", "failed"] = "done"
    cause: str | None = None
    message: str | None = None
    report: dict[str, Any] | None = Field(default=None, repr=False)
    output: dict[Literal["base64"], str] | None = Field(default=None, repr=False)

    @classmethod
    def failure(cls, error: JobError) -> Self:
        return cls(outcome="failed", cause=error.cause, message=error.message, report=error.report)


class Result(JobOutcome):
    """A result is the record that answers one job. It holds nothing unmasked."""

    v: Literal[1] = 1
    id: str
    kind: str
    pipeline: str | None = None
    # Where the job is on its topic. Two results with one position are repeats.
    job: JobPosition
    attempt: int
    seconds: float
    at: int

    def encoded(self) -> bytes:
        return to_json({"v": self.v, "id": self.id, "kind": self.kind, **dict(self)})


class ParsedJob(NamedTuple):
    """Even a record that is no valid job may tell its id and its kind."""

    id: str | None
    kind: str
    job: Job | JobError


def read_job(value: bytes | None, most_bytes: int) -> ParsedJob:
    """A record that would take too much memory is refused before it is parsed."""
    value = value or b""
    if message := _excess("job", value, _MOST_JOB_VALUES, most_bytes):
        return refuse_job(value, JobError("too_large", message))
    try:
        data = orjson.loads(value.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError:
        data = None
    if not isinstance(data, dict):
        return ParsedJob(None, UNKNOWN, JobError("invalid_job", "not a JSON object in UTF-8"))
    job_id, kind = _id_and_kind(data)
    try:
        return ParsedJob(job_id, kind, checked(kind, data))
    except JobError as error:
        # Its traceback would keep the parsed record alive.
        return ParsedJob(job_id, kind, JobError(error.cause, error.message))


def refuse_job(value: bytes | None, error: JobError) -> ParsedJob:
    """The record's id and kind are looked for without parsing it."""
    members = short_members(value or b"", ("id", "kind"), _MOST_JOB_VALUES)
    return ParsedJob(*_id_and_kind(members), error)


def read_outcome(value: bytes, most_bytes: int) -> JobOutcome:
    """Raises `JobError` if `value` is no outcome, or would take too much memory."""
    if message := _excess("result", value, _MOST_RESULT_VALUES, most_bytes):
        raise JobError("result_too_large", message)
    try:
        return JobOutcome.model_validate_json(value)
    except ValidationError:
        raise JobError("crashed", "the job's process gave no valid result") from None


def _excess(what: str, value: bytes, most_values: int, most_bytes: int) -> str | None:
    if len(value) > most_bytes:
        return f"a {what} may have {most_bytes:,} bytes"
    if (too_much := excess(value, most_values, 2 * most_bytes)) == "values":
        return f"a {what} may hold {most_values:,} JSON values"
    return too_much and f"decoded, a {what} may take {2 * most_bytes:,} bytes"


def _id_and_kind(data: dict[str, Any]) -> tuple[str | None, str]:
    job_id, kind = data.get("id"), data.get("kind")
    return (
        job_id if isinstance(job_id, str) and ID.fullmatch(job_id) else None,
        kind if isinstance(kind, str) and kind in KINDS else UNKNOWN,
    )


def checked(kind: str, data: dict[str, Any]) -> Job:
    if data.get("v") != 1:
        raise JobError("unknown_version", "v: this worker takes jobs of version 1")
    if kind not in KINDS:
        raise JobError("unknown_kind", f"kind: choose from {', '.join(KINDS)}")
    if "password" in data:
        raise JobError("invalid_job", "a job holds no password; name one with password_secret")
    try:
        return KINDS[kind].model_validate(data)
    except ValidationError as error:
        problems = []
        for location, message in list(explain(error, KINDS[kind]))[:_PROBLEMS_SHOWN]:
            # An unknown key is the sender's text.
            place = dotted(location[:-1] if message.startswith("unknown key;") else location)
            problems.append(f"{place}: {message}" if place else message)
        raise JobError("invalid_job", "; ".join(problems)) from None


def inline(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_inline(text: str) -> bytes:
    try:
        # `base64` and MIME encoders wrap their lines.
        unwrapped = text.encode("ascii").translate(None, string.whitespace.encode())
        return base64.b64decode(unwrapped, validate=True)
    except ValueError:
        raise JobError("invalid_job", "an inline document is not valid base64") from None
