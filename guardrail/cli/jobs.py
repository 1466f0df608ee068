"""`guardrail jobs`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from guardrail.cli.job_files import document, text_document
from guardrail.cli.options import required_config
from guardrail.cli.rows import write
from guardrail.config.loading import load
from guardrail.config.model import Config
from guardrail.errors import UserError
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import ID, Job, Result, checked, from_inline

if TYPE_CHECKING:
    from guardrail.jobs.client import JobClient, Positions

_Command = Callable[..., None]
_output = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the redacted PDF that comes back in the result.",
)


def _waiting(command: _Command) -> _Command:
    wait = click.option("--wait", is_flag=True, help="Wait for the result, and print it.")
    timeout = click.option(
        "--timeout", type=click.FloatRange(0, 10**7), help="Give up waiting after so many seconds."
    )
    return required_config(wait(timeout(command)))


def _submitting(command: _Command) -> _Command:
    job_id = click.option("--id", "job_id", help="The job's id. By default, a random one.")
    return _waiting(job_id(click.argument("source")(command)))


@click.group()
def jobs() -> None:
    """Have the workers redact a PDF or check claims, and get the result."""


@jobs.group()
def submit() -> None:
    """Put a job on the jobs topic, and print its id.

    A local file, or - for standard input, travels inside the job. A URL (file:///... or s3://...)
    is read by the worker, from under jobs.storage.
    """


@submit.command()
@_submitting
@click.option("--destination", metavar="URL", help="Where the worker is to write the redacted PDF.")
@_output
@click.option("--string", "strings", multiple=True, help="A string to remove. May be repeated.")
@click.option("--no-pii", is_flag=True, help="Remove only the named strings.")
@click.option("--password-secret", metavar="NAME", help="The password's name in jobs.secrets.")
@click.option("--dry-run", is_flag=True, help="Report, and write no PDF.")
def redact(config_path: Path, source: str, no_pii: bool, **options: Any) -> None:
    """Redact the PDF at SOURCE."""
    config = load(config_path)
    if output := options["output"]:
        if options["destination"] or options["dry_run"]:
            raise UserError("--output goes with neither --destination nor --dry-run")
        if output.resolve() == Path(source).resolve():
            raise UserError("--output: it would replace the input; give it another name")
    fields = {key: options[key] for key in ("destination", "strings", "password_secret", "dry_run")}
    job = _job("redact", options, source=document(source, config), pii=not no_pii, **fields)
    _submit(config, job, options)


@submit.command()
@_submitting
@click.option("--evidence", multiple=True, metavar="FILE", help="A file or a URL. May be repeated.")
@click.option("--pack", metavar="NAME", help="A pack in claims.packs, in place of --evidence.")
def claims(config_path: Path, source: str, evidence: tuple[str, ...], **options: Any) -> None:
    """Check the claims of the text at SOURCE."""
    config = load(config_path)
    files = [{"id": each.rpartition("/")[2], **document(each, config)} for each in evidence]
    text = text_document(source, config)
    _submit(
        config, _job("claims", options, source=text, evidence=files, pack=options["pack"]), options
    )


@jobs.command()
@_waiting
@click.argument("job_id", metavar="ID")
@_output
def result(
    config_path: Path, job_id: str, wait: bool, timeout: float | None, output: Path | None
) -> None:
    """Print a job's result. Exits with 1 if the job failed, or has no result yet."""
    if not ID.fullmatch(job_id):
        raise UserError("ID: not a job's id")

    async def find(client: "JobClient") -> Result | None:
        ends = await client.ends()
        found = await client.stored(job_id, ends)
        if found or not (wait or timeout):
            return found
        return await _awaited(client, job_id, ends, timeout)

    _show(job_id, _connected(load(config_path), find), output)


def _job(kind: str, options: dict[str, Any], **fields: Any) -> Job:
    try:
        job = checked(kind, {"v": 1, "id": options["job_id"] or uuid.uuid4().hex, **fields})
        job.encoded()
    except JobError as error:
        raise UserError(str(error)) from None
    except ValueError:
        raise UserError("an argument is not valid UTF-8") from None
    return job


def _submit(config: Config, job: Job, options: dict[str, Any]) -> None:
    waits = options["wait"] or options["timeout"] or options.get("output")

    async def send(client: "JobClient") -> Result | None:
        # A sender that does not wait needs no right to the results.
        ends = await client.ends() if waits else {}
        await client.submit(job)
        if not waits:
            return None
        click.echo(f"Submitted {job.id}; waiting for its result.", err=True)
        return await _awaited(client, job.id, ends, options["timeout"])

    found = _connected(config, send)
    if waits:
        _show(job.id, found, options.get("output"))
    else:
        write(f'{{"id":"{job.id}"}}\n'.encode())


async def _awaited(
    client: "JobClient", job_id: str, ends: "Positions", seconds: float | None
) -> Result | None:
    try:
        async with asyncio.timeout(seconds):
            return await client.awaited(job_id, ends)
    except TimeoutError:
        return None


def _connected(
    config: Config, talk: Callable[["JobClient"], Awaitable[Result | None]]
) -> Result | None:
    from guardrail.jobs.client import job_client
    from guardrail.telemetry.logs import libraries_silenced

    async def connected() -> Result | None:
        async with job_client(config) as client:
            return await talk(client)

    with libraries_silenced():
        return asyncio.run(connected())


def _show(job_id: str, found: Result | None, output: Path | None) -> None:
    if found is None:
        raise click.ClickException(f"{job_id} has no result yet, or none that is still kept")
    if output and found.output:
        try:
            output.write_bytes(from_inline(found.output["base64"]))
        except OSError as error:
            raise UserError(f"{output}: {error.strerror}") from None
        found = found.model_copy(update={"output": None})
    elif output and not found.cause:
        raise UserError(f"--output: the result of {job_id} holds no PDF")
    write(found.encoded() + b"\n")
    if found.cause:
        raise click.ClickException(f"the job failed ({found.cause}): {found.message}")
