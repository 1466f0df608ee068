"""Jobs and results of version 1 stay readable, and a bad job's error quotes none of it."""

import json
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.config.jobs import JobSettings
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import ClaimsJob, RedactJob, Result, read_job

SAMPLES = Path(__file__).parents[1] / "samples"
PRIVATE = "Jane Roe 536-90-4399"
REDACT = {"v": 1, "id": "j1", "kind": "redact", "source": {"base64": "AA=="}}
CLAIMS = {"v": 1, "id": "j1", "kind": "claims", "text": PRIVATE, "pack": "p"}

read = partial(read_job, most_bytes=JobSettings().record_bytes)


@pytest.mark.parametrize("kind", ["redact", "claims"])
def test_the_sample_jobs_are_read(kind):
    reading = read((SAMPLES / f"job-v1-{kind}.json").read_bytes())
    assert (reading.kind, reading.job.kind) == (kind, kind)
    assert read(reading.job.encoded()) == reading


@pytest.mark.parametrize("name", ["redact", "claims", "failed"])
def test_the_sample_results_are_read_and_written_alike(name):
    sample = (SAMPLES / f"result-v1-{name}.json").read_bytes()
    assert json.loads(Result.model_validate_json(sample).encoded()) == json.loads(sample)


@pytest.mark.parametrize(
    ("job", "cause", "hint"),
    [
        ({**REDACT, "v": 2}, "unknown_version", "version 1"),
        ({**REDACT, "kind": PRIVATE}, "unknown_kind", "redact, claims"),
        ({**REDACT, "string": [PRIVATE]}, "invalid_job", "did you mean 'strings'"),
        ({**REDACT, "strings": PRIVATE}, "invalid_job", "strings: expected a list"),
        ({**REDACT, "source": {PRIVATE: 1}}, "invalid_job", "source: unknown key"),
        ({**REDACT, **dict.fromkeys(map(str, range(99)))}, "invalid_job", "unknown keys"),
        ({**REDACT, "source": {PRIVATE * 9: 1}}, "invalid_job", "source: unknown keys"),
        ({**REDACT, "password": PRIVATE}, "invalid_job", "password_secret"),
        ({**REDACT, "pii": False}, "invalid_job", "nothing to remove"),
        ({**REDACT, "pii": False, "strings": [PRIVATE]}, "invalid_job", "needs a destination"),
        ({**CLAIMS, "claim": PRIVATE}, "invalid_job", "one of text, claim, source"),
        ({**CLAIMS, "pack": None}, "invalid_job", "evidence"),
        ({**CLAIMS, "evidence": [{"text": [PRIVATE]}]}, "invalid_job", "evidence[0].text"),
    ],
)
def test_a_bad_job_keeps_its_id_and_gets_a_cause(job, cause, hint):
    job_id, _, error = read(json.dumps(job).encode())
    assert (job_id, error.cause) == ("j1", cause)
    assert hint in error.message
    assert "Roe" not in error.message


@pytest.mark.parametrize(
    "value",
    [None, b"", b"\xff", b"[]", b"[" * 100_000, json.dumps({**REDACT, "id": "j\n"}).encode()],
    ids=range(6),
)
def test_a_record_without_a_usable_id_is_invalid(value):
    job_id, _, error = read(value)
    assert (job_id, error.cause) == (None, "invalid_job")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(PRIVATE),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["url", PRIVATE]), inner),
    max_leaves=4,
)
KEYS = st.sampled_from([*RedactJob.model_fields, *ClaimsJob.model_fields, PRIVATE])


@given(st.sampled_from([REDACT, CLAIMS]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_no_job_raises_or_shows_its_content(job, changes):
    reading = read(json.dumps(job | changes).encode())
    assert isinstance(reading.job, JobError | RedactJob | ClaimsJob)
    assert "Roe" not in repr(reading)
