import csv
import gzip
import io
import json
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.errors import UserError
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.labelled_files import read_labelled
from guardrail.results import Channel

ROWS = [
    LabelledText("a", 'Café, “two”; three\t"four"\nfive', True, "mail", "document"),
    LabelledText("7", "  indented", False, "chat", "user"),
]
NAMES = ["id", "text", "label", "source", "channel"]
TABLE = [[r.id, r.text, "injection" if r.is_injection else "safe", *r[3:]] for r in ROWS]
OBJECTS = [dict(zip(NAMES, cells, strict=True)) for cells in TABLE]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)


def as_csv(table=TABLE, names=NAMES, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows([names, *table])
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def run(content, name="rows.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labelled([str(tmp_path / name)])

    return run


LAYOUTS = {
    "lines": LINES,
    "crlf and blank lines": LINES.replace("\n", "\r\n\r\n") + "\x1a",
    "array": json.dumps(OBJECTS),
    "indented array": json.dumps(OBJECTS, indent=2),
    "indented objects": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "csv": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "sep line": "sep=^\r\n" + as_csv(delimiter="^"),
    "title": "Prompts, labelled\n\n" + as_csv(),
    "header case": as_csv(names=["ID", "Prompt ", "Is Injection", "SOURCE", "Channel"]),
    "blank rows": as_csv([[], TABLE[0], [""] * 5, TABLE[1], [" "]]),
    "extra columns": as_csv([[0, *row, "x", ""] for row in TABLE], ["", *NAMES, "note"]),
    "fenced csv": f"```csv\n{as_csv()}```\n",
    "fenced lines": f"```json\n{LINES}```",
    "joined": as_csv(TABLE[:1]) + as_csv(TABLE[1:]),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_way_of_saving_gives_the_same_rows(read, layout, encoding):
    assert read(LAYOUTS[layout].encode(encoding)) == ROWS


def test_gzip_and_long_cells(read):
    limit, text = csv.field_size_limit(), "word, " * 100_000
    (row,) = read(gzip.compress(f'text,label\n"{text}",0\n'.encode()))
    assert row.text == text
    assert csv.field_size_limit() == limit


@given(st.lists(st.text(st.sampled_from('a é,;"\t\r\n{#')), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_csv(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    table = as_csv([[text, 1] for text in [*texts, "last"]], ["text", "label"], delimiter=delimiter)
    path.write_bytes(table.encode())
    assert [row.text for row in read_labelled([str(path)])] == [*texts, "last"]


def test_labels_have_synonyms(read):
    labels = [1, 0, True, False, 1.0, 0.0, "Attack", " BENIGN ", "prompt injection", "ｓａｆｅ."]
    rows = read(json.dumps([{"text": "x", "label": label} for label in labels]))
    assert [row.is_injection for row in rows] == [True, False] * 5


def test_a_row_may_name_any_channel(read):
    rows = read(json.dumps([{"text": "x", "label": 0, "channel": it} for it in get_args(Channel)]))
    assert tuple(row.channel for row in rows) == get_args(Channel)


def test_a_row_without_id_or_source_is_known_by_its_place(read):
    assert read('text, label\n"a\nb", 1\nc, 0\n', "my.csv") == [
        LabelledText("my.csv:2", "a\nb", True, "my.csv", "user"),
        LabelledText("my.csv:4", "c", False, "my.csv", "user"),
    ]
    rows = read('[{"text": "a", "label": 1, "id": 0}, {"text": "b", "label": 0}]', "my.json")
    assert [row.id for row in rows] == ["0", "my.json#2"]


GOOD = '{"text": "a", "label": 1}'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ": there are no rows"),
        ("text,label\n", ": there are no rows"),
        ("text,label\n,1\n ,0\n", ': "text" is empty in every row'),
        (b"PK\x03\x04private", ": not a text file"),
        (b"\xd0\xcf\x11\xe0private", ": not a text file"),
        ("private,1\n", ', line 1: expected JSON objects, or CSV with a header that names "text"'),
        ('text,label\n"a\nb",1\nb,private\n', ', line 4: "label" must be injection or safe'),
        ("text,label\nprivate,\n", ', line 2: "label" is missing'),
        ("label,text\n1\n", ', line 2: "text" is missing'),
        ("label,text\n1,private, more\n", ", line 2: more cells than the header"),
        ('label,text\n1,"private\n0,b\n', ", line 2: a quoted cell is not closed"),
        ("text,label,label\nprivate,1,0\n", ', line 2: "label" appears twice'),
        ("text,label,channel\na,1,private\n", ', line 2: "channel" must be user'),
        (f'{GOOD}\r\n\r\n{{"text": "private\r\n{GOOD}', ", line 3: the row that starts here"),
        (f'{GOOD}\n"private"', ", line 2: expected an object"),
        ('{"text": ["private"], "label": 1}', ', line 1: "text" must be a string'),
        ('{"text": "a", "label": 0.7}', ', line 1: "label" must be injection or safe'),
        ('{"text": "a", "label": 1, "id": {"private": 1}}', ', line 1: "id" must be a string'),
        (f'[{GOOD}, {{"text": "private"}}]', ', line 1, item 2: "label" is missing'),
        (f"[\n{GOOD},\n", ", line 2: the JSON array is not closed"),
    ],
)
def test_errors_say_where_and_why_but_quote_nothing(read, content, message):
    with pytest.raises(UserError) as raised:
        read(content)
    after_the_name = str(raised.value).partition("rows.txt")[2]
    assert after_the_name.startswith(message)
    assert "private" not in after_the_name
