"""What a third party finds in a PDF, with Poppler, Tesseract and a dump of every object."""

import os
import re
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import pikepdf


def folded(text):
    plain = unicodedata.normalize("NFKD", text).casefold()
    return re.sub(r"[\s\0\xad\u0300-\u036f\u202a-\u202e-]", "", plain)


def _run(*command):
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, capture_output=True, check=True, env=environment).stdout.decode()


def page_text(path, password=""):
    modes = ("-raw", "-layout")
    return folded("|".join(_run("pdftotext", "-upw", password, mode, path, "-") for mode in modes))


def pictured_text(path, program="pdftoppm"):
    """OCR of the rendered pages, or with `pdfimages` of each image."""
    options = ("-r", "150", "-gray") if program == "pdftoppm" else ()
    with tempfile.TemporaryDirectory() as folder:
        _run(program, *options, path, f"{folder}/p")
        files = sorted(Path(folder).iterdir())
        return folded("|".join(_run("tesseract", file, "-", "--psm", "6") for file in files))


def stored_text(path, password=""):
    pieces = [Path(path).read_bytes()]
    with pikepdf.open(path, password=password) as pdf:
        for each in [pdf.trailer, *pdf.objects]:
            if isinstance(each, pikepdf.Stream):
                pieces.append(each.stream_dict.unparse())
                if each.get("/Subtype") != "/Image":
                    pieces.append(each.read_bytes())
            elif isinstance(each, pikepdf.Object):
                pieces.append(each.unparse(resolved=True))
    data = b"|".join(pieces).replace(b"#20", b" ")
    data = re.sub(rb"<((?:[0-9a-fA-F]{2})+)>", lambda code: bytes.fromhex(code[1].decode()), data)
    data = re.sub(rb"\)[-\d. ]*\(", b"", data)
    return folded(data.decode("latin-1") + data.decode("utf-8", "ignore"))


def everything(path, password=""):
    return page_text(path, password) + stored_text(path, password)


def present(strings, text):
    return [string for string in strings if folded(string) in text]
