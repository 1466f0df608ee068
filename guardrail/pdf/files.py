"""Reading the input within limits, and giving the output its name."""

import hashlib
import io
import os
import zlib
from pathlib import Path

import pikepdf

from guardrail.files.writing import write_atomically
from guardrail.pdf.errors import PdfError

MOST_BYTES = 512 * 1024 * 1024
MOST_PAGES = 20_000
MOST_STREAM_BYTES = 256 * 1024 * 1024
_BEST_DEFLATE_RATIO = 1032
_PIECE = 1024 * 1024


def read(source: Path, destination: Path) -> bytes:
    try:
        if destination.exists() and destination.samefile(source):
            raise PdfError("same_file", "the output would replace the input; give it another name")
        with source.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MOST_BYTES
            data = b"" if too_large else file.read(MOST_BYTES + 1)
    except OSError as error:
        raise PdfError("unreadable_input", f"can't be read: {error.strerror}") from None
    if too_large or len(data) > MOST_BYTES:
        raise PdfError("too_large", f"larger than {MOST_BYTES >> 20} MiB")
    if b"%PDF-" not in data[:1024]:
        raise PdfError("not_a_pdf", "not a PDF")
    return data


def publish(data: bytes | None, destination: Path) -> str | None:
    """Put `data` under its name in one step, and return its hash. None clears the name."""
    try:
        if destination.exists() and not destination.is_file():
            raise PdfError("unwritable_output", "the output exists and is not a regular file")
        if data is None:
            # An earlier run's file must not be taken for this one's.
            destination.unlink(missing_ok=True)
            return None
        write_atomically(destination, data)
    except OSError as error:
        raise PdfError("unwritable_output", f"can't write the output: {error.strerror}") from None
    return hashlib.sha256(data).hexdigest()


def opened(data: bytes, password: str) -> pikepdf.Pdf:
    try:
        return pikepdf.open(io.BytesIO(data), password=password)
    except pikepdf.PasswordError:
        why = "the password is wrong" if password else "it needs a password"
        raise PdfError("wrong_password", f"encrypted, and {why}") from None


def working_password(data: bytes, password: str) -> str:
    """A folder shares one password, which a file with only an owner's password would refuse."""
    try:
        opened(data, "").close()
    except PdfError:
        return password
    return ""


def check_input(pdf: pikepdf.Pdf, data: bytes) -> None:
    # A broken index is rebuilt, as viewers do, but a file that was cut short has lost content.
    if pdf.get_warnings() and b"%%EOF" not in data[-2048:]:
        raise PdfError("damaged", "damaged: the file is cut short")
    if not len(pdf.pages):
        raise PdfError("damaged", "damaged: it has no pages")
    if len(pdf.pages) > MOST_PAGES:
        raise PdfError("too_large", f"more than {MOST_PAGES:,} pages")


def check_size(stream: pikepdf.Object) -> None:
    """Refuse a stream that inflates past the limit, without holding what it inflates to."""
    filters = stream.get("/Filter")
    layers = list(filters) if isinstance(filters, pikepdf.Array) else [filters]
    data = stream.read_raw_bytes()
    while layers and layers.pop(0) == "/FlateDecode":
        if not layers and len(data) * _BEST_DEFLATE_RATIO < MOST_STREAM_BYTES:
            return
        inflater, size, pieces = zlib.decompressobj(), 0, []
        try:
            while piece := inflater.decompress(data, 16 * _PIECE):
                data, size = inflater.unconsumed_tail, size + len(piece)
                pieces += [piece] if layers else []
                if size > MOST_STREAM_BYTES:
                    raise PdfError(
                        "too_large", f"a stream inflates to more than {MOST_STREAM_BYTES >> 20} MiB"
                    )
        except zlib.error:
            return
        data = b"".join(pieces)


def saved(pdf: pikepdf.Pdf, *, final: bool = False, encrypted: bool = True) -> bytes:
    """Only what can be reached is written, so earlier revisions stay behind."""
    buffer = io.BytesIO()
    pdf.save(
        buffer,
        encryption=encrypted and pdf.is_encrypted,
        fix_metadata_version=False,
        compress_streams=final,
        # Bytes can hide after the end of a compressed stream.
        recompress_flate=final,
        deterministic_id=final and not pdf.is_encrypted,
    )
    return buffer.getvalue()
