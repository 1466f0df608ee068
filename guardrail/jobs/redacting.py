"""A redaction job. The PDF libraries see only copies, in a folder of our own."""

from pathlib import Path

from guardrail.jobs.context import JobContext
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import JobOutcome, RedactJob, inline
from guardrail.jobs.storage import Place, explained
from guardrail.pdf import PdfError, redact


def redact_job(bench: JobContext, job: RedactJob, folder: Path) -> JobOutcome:
    source, output = folder / "source.pdf", folder / "redacted.pdf"
    destination = _destination(bench, job)
    password = bench.password(job.password_secret) if job.password_secret else None
    bench.fetch(job.source, "source", source)
    try:
        log = redact(
            source,
            output,
            strings=job.strings,
            pii=job.pii,
            guard=bench.guard if job.pii else None,
            password=password,
            dry_run=job.dry_run,
        )
    except PdfError as error:
        raise JobError(error.cause, str(error)) from None
    report = log.as_dict(masked=True)
    if destination and not job.dry_run:
        with explained("destination", "written"):
            if log.verified:
                destination.replace(output)
            else:
                # An earlier job's file must not be taken for this one's.
                destination.clear()
    if not log.verified:
        raise JobError("not_verified", "the redaction is not proven; see report.problems", report)
    if destination or job.dry_run:
        return JobOutcome(report=report)
    if output.stat().st_size > bench.config.jobs.max_inline_bytes:
        message = "the redacted PDF is larger than jobs.max_inline_bytes; name a destination"
        raise JobError("result_too_large", message)
    return JobOutcome(report=report, output={"base64": inline(output.read_bytes())})


def _destination(bench: JobContext, job: RedactJob) -> Place | None:
    if job.destination is None:
        return None
    place = bench.storage.place(job.destination, "destination", to_write=True)
    if job.source.url and bench.storage.place(job.source.url, "source").address == place.address:
        raise JobError("same_file", "destination: it would replace the source")
    return place
