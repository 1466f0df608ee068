"""A claim check as a job."""

import re
from pathlib import Path
from typing import Any

from guardrail.claims import ClaimsError
from guardrail.claims.evidence.passages import Passage
from guardrail.files.text import decode
from guardrail.jobs.context import JobContext
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import ClaimsJob, JobEvidence, JobFile, JobOutcome
from guardrail.payloads.causes import UnreadableError

_ENDING = re.compile(r"(?:\.[A-Za-z]{1,10})?(?:\.gz)?\Z")


def check_job(bench: JobContext, job: ClaimsJob, folder: Path) -> JobOutcome:
    # The checker's own refusal might repeat the name.
    if job.pack and job.pack not in bench.config.claims.packs:
        raise JobError("unknown_pack", "pack: not a name in claims.packs")
    text = _text(bench, job.source, folder) if job.source else job.text or ""
    try:
        checker = bench.checker
        evidence = checker.pack(job.pack) if job.pack else _evidence(bench, job, folder)
        if job.claim is None:
            report = checker.check(text, evidence)
        else:
            report = checker.check_claim(job.claim, evidence)
        return JobOutcome(report=report.as_dict(mask=bench.guard.mask))
    except ClaimsError as error:
        raise JobError(error.cause, str(error)) from None
    except UnreadableError as error:
        raise JobError("unmaskable", f"the report could not be masked ({error.cause})") from None


def _text(bench: JobContext, source: JobFile, folder: Path) -> str:
    bench.fetch(source, "source", copy := folder / "source")
    if "\0" in (text := decode(copy.read_bytes())):
        raise JobError("unreadable_text", "source: not a text file")
    return text


def _evidence(bench: JobContext, job: ClaimsJob, folder: Path) -> list[Any]:
    passages: list[Any] = []
    fetched, characters = 0, bench.config.claims.max_evidence_characters
    for index, item in enumerate(job.evidence):
        if item.text is not None:
            passages.append(item.model_dump(exclude_none=True))
            continue
        what = f"evidence[{index}]"
        copy = folder / f"{index}{_ending(item)}"
        if (
            fetched := fetched + bench.fetch(item, what, copy)
        ) > bench.config.jobs.max_document_bytes:
            raise JobError("too_large", "evidence: larger in all than jobs.max_document_bytes")
        found = _passages(copy, item.id or item.url or f"e{index + 1}", what, characters)
        characters = max(0, characters - sum(len(each.text) for each in found))
        passages += found
    return passages


def _ending(item: JobEvidence) -> str:
    endings = (_ENDING.search(name or "") for name in (item.id, item.url))
    return next((each[0] for each in endings if each and each[0]), "")


def _passages(copy: Path, name: str, what: str, most_characters: int) -> list[Passage]:
    """They are called after the job's name for the file, not after our copy."""
    from guardrail.claims.evidence.files import read_evidence

    ours = copy.as_posix()
    try:
        found = read_evidence([copy], most_characters)
    except ClaimsError as error:
        raise JobError(error.cause, str(error).replace(ours, what)) from None
    return [
        each._replace(id=each.id.replace(ours, name), source=each.source.replace(ours, name))
        for each in found
    ]
