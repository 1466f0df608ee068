import shutil
from importlib.util import find_spec

import pytest

from tests.conftest import lacking


@pytest.fixture(autouse=True, scope="package")
def programs():
    missing = [name for name in ("tesseract", "pdftotext", "pdftoppm") if not shutil.which(name)]
    if missing or not find_spec("pymupdf"):
        lacking("PDF tests need the pdf extra, Tesseract and poppler-utils")
