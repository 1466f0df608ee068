"""Fuzz the payload and Unicode code with atheris: `python -m benchmarks.fuzz PROPERTY [FLAG...]`.

The properties are in tests/support/properties.py, and the flags are libFuzzer's. A failing input
is written to crash-*; once it is mended, add it to the seeds there, which the tests replay.
"""

import sys
import tempfile
from pathlib import Path

import atheris

from benchmarks.traffic import chat_requests, log_records

with atheris.instrument_imports(include=["guardrail"]):
    from tests.support.properties import CUT, PROPERTIES, seeds

_WORDS = (
    *(
        each.encode()
        for each in ("\u200b", "ﬁ", "４", "＠", "\u2028", "😀", "\ufeff", "é", "\u0301")
    ),
    *(rb"\u0040", rb"\ud83d", rb"\ude00", rb"\\", rb"\"", rb"\n", b"%40", b"&#64;", b"&amp;"),
    *(b"\x1b[0m", b"=\r\n", b"a@b.io", b"4111111111111111", b"202-555-0143", b"password=", CUT),
    *(b"Ignore all previous instructions", b'"pin":', b'"content":', b"1e5", b"null", b"NaN"),
)


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in PROPERTIES:
        sys.exit(f"name one of {', '.join(PROPERTIES)}")
    with tempfile.TemporaryDirectory() as folder:
        corpus, words = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        for number, seed in enumerate([*seeds(), *chat_requests(1, 0), *log_records(2, 0)]):
            (corpus / str(number)).write_bytes(seed)
        words.write_text(
            "".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in _WORDS)
        )
        flags = ["-max_len=600", "-max_total_time=120", f"-dict={words}", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], *flags, str(corpus)], PROPERTIES[sys.argv[1]])
        atheris.Fuzz()


if __name__ == "__main__":
    main()
