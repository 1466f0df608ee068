"""A file as a job names it: by its URL, or with its content inside."""

import click

from guardrail.config.model import Config
from guardrail.errors import UserError
from guardrail.files.text import read_text
from guardrail.jobs.formats import inline


def document(name: str, config: Config) -> dict[str, str]:
    if "://" in name:
        return {"url": name}
    try:
        with click.open_file(name, "rb") as file:
            return _inside(name, file.read(config.jobs.max_inline_bytes + 1), config)
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}") from None


def text_document(name: str, config: Config) -> dict[str, str]:
    """Read as every command reads text, and sent as UTF-8."""
    if "://" in name:
        return {"url": name}
    return _inside(name, read_text(name, config.jobs.max_inline_bytes)[1].encode(), config)


def _inside(name: str, data: bytes, config: Config) -> dict[str, str]:
    if len(data) > config.jobs.max_inline_bytes:
        raise UserError(
            f"{name}: larger than jobs.max_inline_bytes;"
            " put it under a root in jobs.storage, and give its URL"
        )
    return {"base64": inline(data)}
