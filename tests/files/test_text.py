"""Every reader of users' files takes the same encodings."""

import pytest

from guardrail.claims.evidence.files import read_evidence
from guardrail.config.security import read_secret
from guardrail.files.rows import read_rows
from guardrail.files.text import read_text

TEXT = '{"text": "Zoë’s café"}'
READERS = {
    "text": lambda path: read_text(str(path))[1],
    "secret": read_secret,
    "evidence": lambda path: read_evidence([path], 1000)[0].text,
    "rows": lambda path: next(read_rows(str(path), 1000, lambda row, _: row["text"]))[0],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("reader", READERS)
def test_a_file_reads_the_same_in_each_usual_encoding(tmp_path, reader, encoding):
    (path := tmp_path / "a.txt").write_bytes(TEXT.encode(encoding))
    assert READERS[reader](path) == ("Zoë’s café" if reader == "rows" else TEXT)
