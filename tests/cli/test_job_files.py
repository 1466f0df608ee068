import gzip

import pytest

from guardrail.cli.job_files import text_document
from guardrail.config.model import Config
from guardrail.errors import UserError
from guardrail.jobs.formats import from_inline

TEXT = "The café opened in 1932.\r\nIt’s €5."
CONFIG = Config(jobs={"max_inline_bytes": 100})


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_a_text_travels_as_utf_8(tmp_path, encoding, packed):
    (path := tmp_path / "answer").write_bytes(packed(TEXT.encode(encoding)))
    assert from_inline(text_document(str(path), CONFIG)["base64"]).decode("utf-8-sig") == TEXT


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"%PDF-1.7\n", "not a text file"), (gzip.compress(b"a" * 101), "max_inline_bytes")],
    ids=["pdf", "large"],
)
def test_what_the_worker_could_not_check_is_not_sent(tmp_path, content, message):
    (path := tmp_path / "answer").write_bytes(content)
    with pytest.raises(UserError, match=message):
        text_document(str(path), CONFIG)
