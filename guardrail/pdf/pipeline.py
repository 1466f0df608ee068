"""The order of the work: strip, lay open, erase, close up, scrub, save, verify."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pikepdf
import pymupdf
import pypdfium2
from pikepdf import Stream

from guardrail.pdf import files
from guardrail.pdf.clipping import CLIP, FILL_AND_CLIP, change_mode, using_mode
from guardrail.pdf.errors import PdfError
from guardrail.pdf.finder import Finder
from guardrail.pdf.images import redact_image
from guardrail.pdf.log import Progress, Recorder, RedactionLog
from guardrail.pdf.objects import Obj, draws, walk
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.pages import PageRedactor
from guardrail.pdf.scrubbing import Scrubber
from guardrail.pdf.sheets import close_up, drop_undrawn, lay_open
from guardrail.pdf.stripping import drop_links, strip
from guardrail.pdf.verifying import REMAINS, Verifier
from guardrail.pdf.views import may_hold_words

mu: Obj = pymupdf
# What the verifier finds becomes a known value, which a second round can remove.
_ROUNDS = 2
_FONT_PARTS = ("/FontFile", "/FontFile2", "/FontFile3", "/CharProcs", "/ToUnicode")
_LIBRARY_ERRORS = (
    *(pikepdf.PdfError, pikepdf.DataDecodingError, pypdfium2.PdfiumError, mu.mupdf.FzErrorBase),
    *(RuntimeError, ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def run(
    original: bytes, password: str, finder: Finder, progress: Progress | None
) -> tuple[bytes, RedactionLog]:
    work = _Work(finder, progress)
    log, data = work.record.log, original
    log.input_sha256 = hashlib.sha256(original).hexdigest()
    with _quietly():
        password = files.working_password(original, password)
        for again in range(_ROUNDS):
            data = work.redact(data, password, redacted=again > 0)
            verifier = Verifier(finder, work.ocr, work.step)
            verifier.verify(data, password, work.unreadable)
            if not any(problem.reason == REMAINS for problem in verifier.problems):
                break
        work.finish()
    log.problems = list(dict.fromkeys([*verifier.problems, *log.problems]))
    work.record.checked(*verifier.checks)
    log.verified = not log.problems
    work.record.parts_left(verifier.parts_left)
    return data, log


class _CallersError(Exception):
    """Carries an error of the progress callback past the handler for damaged files."""


class _Work:
    def __init__(self, finder: Finder, progress: Progress | None) -> None:
        self._finder, self._progress = finder, progress
        self._done = self._total = 0
        self.record = Recorder(finder.named)
        self.ocr = Ocr()
        self.unreadable: set[int] = set()
        self._scrubber = Scrubber(finder, self.record)

    def redact(self, data: bytes, password: str, *, redacted: bool) -> bytes:
        finder, record = self._finder, self.record
        with files.opened(data, password) as pdf:
            files.check_input(pdf, data)
            record.log.pages = pages = len(pdf.pages)
            strip(pdf, record)
            drop_undrawn(pdf)
            self._scrubber.scrub(pdf, redacted=redacted)
            nodes = [node for node in walk(pdf) if isinstance(node.value, Stream) or draws(node)]
            clips = using_mode(nodes, CLIP)
            restores_clips = clips and not using_mode(nodes, FILL_AND_CLIP)
            change_mode(pdf, clips, CLIP, FILL_AND_CLIP)
            streams = [node for node in nodes if isinstance(node.value, Stream)]
            sheets = lay_open(pdf, streams)
            images = [node for node in streams if may_hold_words(node.value)]
            has_own_fonts = any(node.key in _FONT_PARTS for node in streams)
            # Saving renumbers the objects, so this is how MuPDF finds the images.
            pdf.Root["/GuardrailImages"] = pikepdf.Array([node.value for node in images])
            data = files.saved(pdf)
        self._total = self._done + 3 * len(sheets) + len(images) + 1
        with mu.open("pdf", data) as document:
            if document.needs_pass:
                document.authenticate(password)
            listing = document.xref_get_key(document.pdf_catalog(), "GuardrailImages")[1]
            for node, xref in zip(images, listing.strip("[]").split()[::3], strict=True):
                redact_image(document, int(xref), node.page, self.ocr, finder, record, redacted)
                self.step()
            redactor = PageRedactor(document, sheets, self.ocr, finder, record, redacted)
            redactor.redact_text(self.step, check_fonts=has_own_fonts)
            redactor.redact_rest(self.step)
            data = document.tobytes(garbage=1, encryption=mu.PDF_ENCRYPT_KEEP, no_new_id=True)
        self.unreadable |= {index + 1 for index in redactor.unreadable if index < pages}
        with files.opened(data, password) as pdf:
            del pdf.Root["/GuardrailImages"]
            close_up(pdf, pages)
            if restores_clips:
                change_mode(pdf, using_mode(list(walk(pdf)), FILL_AND_CLIP), FILL_AND_CLIP, CLIP)
            drop_links(pdf, redactor.erased, record)
            drop_undrawn(pdf)
            strip(pdf, Recorder([]))
            self._scrubber.scrub(pdf, redacted=True)
            return files.saved(pdf, final=True)

    def step(self) -> None:
        self._done = min(self._done + 1, self._total - 1)
        self._tell()

    def finish(self) -> None:
        self._done = self._total
        self._tell()

    def _tell(self) -> None:
        if self._progress:
            try:
                self._progress(self._done, self._total)
            except Exception as error:
                raise _CallersError(error) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """The libraries' warnings and errors quote the document, so none of them gets out."""
    shown = mu.TOOLS.mupdf_display_errors(), mu.TOOLS.mupdf_display_warnings()
    mu.TOOLS.mupdf_display_errors(False)
    mu.TOOLS.mupdf_display_warnings(False)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _CallersError as error:
        raise error.args[0] from None
    except _LIBRARY_ERRORS as error:
        why = f"damaged: its structure can't be read ({type(error).__name__})"
        raise PdfError("damaged", why) from None
    finally:
        mu.TOOLS.reset_mupdf_warnings()
        mu.TOOLS.store_shrink(100)
        mu.TOOLS.mupdf_display_errors(shown[0])
        mu.TOOLS.mupdf_display_warnings(shown[1])
