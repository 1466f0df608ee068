import gzip

import pytest

from guardrail.claims import ClaimsError
from guardrail.claims.evidence.files import read_evidence


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R
/Resources<</Font<</F1 {font}>>>>>> endobj
4 0 obj <</Length {len(stream)}>> stream
{stream}
endstream endobj
trailer <</Root 1 0 R>>
%%EOF""".encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"It has 12 berths."),
        ("a.txt", "It has 12 berths.".encode("utf-16")),
        ("a.md.gz", gzip.compress(b"It has 12 berths.", mtime=0)),
        ("a.html", b"<script>var a</script><p>It has <b>12</b>&#32;berths.</p>"),
        ("a.jsonl", b'\xef\xbb\xbf{"id": 1, "text": "It has 12 berths."}\r\n\r\n'),
        ("a.json", b'[\n{"text": "It has 12 berths."}]'),
        ("a.pdf", pdf("It has 12 berths.")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [each.text for each in read_evidence([tmp_path], 1000)] == ["It has 12 berths."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", None, "No such file"),
        ("a.txt", b" \n", "it has no text"),
        ("a.docx", b"PK\x03\x04\0secret", "not a text file"),
        ("a.jsonl", b'{"text": "a"}\n{secret', "line 2"),
        ("a.jsonl", b'{"text": "a", "date": "secret"}', 'write "date" as'),
        ("a.pdf", b"%PDF-1.4 secret", "damaged"),
        ("a.pdf", pdf(""), "no text layer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named_and_not_quoted(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ClaimsError, match=f"{name}.*{message}") as raised:
        read_evidence([tmp_path / name], 1000)
    assert "secret" not in str(raised.value)


def test_too_much_evidence_is_refused(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"a" * 10**6))
    with pytest.raises(ClaimsError, match="max_evidence_characters"):
        read_evidence([tmp_path], 1000)


def test_a_web_page_keeps_its_title_date_headings_and_tables(tmp_path):
    (tmp_path / "a.html").write_text(
        '<title>The  harbour</title><meta name="date" content="2031-05-04"><style>p {}</style>'
        "<h2>Berths</h2><p>See the <a href='/x'>long_list</a>\nof 2*6 <em>berths</em>.</p>"
        "<table><tr><td>Year</td><td>Berths</td></tr><tr><td>2030</td><td>12</td></tr></table>"
    )
    (page,) = read_evidence([tmp_path], 1000)
    assert (page.title, str(page.date)) == ("The harbour", "2031-05-04")
    assert page.text.splitlines() == [
        "## Berths",
        "",
        "See the long_list of 2*6 berths.",
        "",
        "| Year | Berths |",
        "| --- | --- |",
        "| 2030 | 12 |",
    ]
