"""This package redacts PDFs, and proves that the text is gone. It needs the `pdf` extra."""

import os
import threading
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from guardrail.guard import Guard
from guardrail.pdf.errors import PdfError
from guardrail.pdf.log import Progress, RedactionLog

__all__ = ["PdfError", "RedactionLog", "redact"]

_EXTRA = ("pymupdf", "pikepdf", "pypdfium2", "PIL")
# Neither MuPDF nor PDFium may be entered by two threads.
_one_at_a_time = threading.Lock()


def redact(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    strings: Iterable[str] = (),
    pii: bool = True,
    guard: Guard | None = None,
    password: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> RedactionLog:
    """Write a copy of `source` without `strings` and without the PII that `guard` detects.

    Unless the log says `verified`, no file is left at `destination`. A dry run does the same work
    and touches no file. `progress` is called with the steps done and their total.
    Raises `PdfError` for bad input.
    """
    if isinstance(strings, str):
        raise TypeError("strings takes a list of strings")
    if missing := [module for module in _EXTRA if not find_spec(module)]:
        raise PdfError(
            "missing_extra",
            f"Redacting a PDF needs {', '.join(missing)}. "
            "Install the extra: pip install 'guardrail-stream[pdf]'",
        )
    from guardrail.pdf import files, pipeline
    from guardrail.pdf.finder import Finder

    finder = Finder(list(strings), (guard or Guard("logs")) if pii else None)
    original = files.read(Path(source), Path(destination))
    with _one_at_a_time:
        result, log = pipeline.run(original, password or "", finder, progress)
    log.dry_run = dry_run
    if not dry_run:
        log.output_sha256 = files.publish(result if log.verified else None, Path(destination))
    return log
