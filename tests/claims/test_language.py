import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.claims.language.figures import figures
from guardrail.claims.language.names import is_named
from guardrail.claims.language.sentences import split
from guardrail.claims.language.words import locate, plain


@pytest.mark.parametrize(
    ("claimed", "stated", "follows"),
    [
        ("€53bn", "53 billion euros", True),
        ("€53bn", "$53bn", False),
        ("€53bn", "€53 million", False),
        ("about 33 miles", "53 km", True),
        ("5 mg", "5 g", False),
        ("500 mg", "0.5 g", True),
        ("12%", "twelve per cent", True),
        ("12%", "12 percentage points", False),
        ("more than 1,000", "1200", True),
        ("more than 1,000", "900", False),
        ("3.4 million", "3,420,000", True),
        ("1,100", "1,101", False),
        ("-5 °C", "5 °C", False),
        ("100 °C", "212 °F", True),
        ("5 July 2024", "July 5, 2024", True),
        ("5 July 2024", "2024-07-06", False),
        ("2024", "5 July 2024", True),
        ("5 July 2024", "2024", False),
        ("the 1990s", "1994", True),
        ("two weeks", "14 days", True),
    ],
)
def test_figures_are_compared_by_value(claimed, stated, follows):
    (ours,), (theirs,) = figures(plain(claimed)), figures(plain(stated))
    assert ours.follows_from(theirs) == follows


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("Germany", "the German cabinet", True),
        ("Austria", "in Australia", False),
        ("BRCA1", "BRCA2 carriers", False),
        ("World Health Organization", "the WHO said", True),
        ("Christian Lindner", "Mr Lindner spoke", True),
        ("John Smith", "John Baker spoke", False),
    ],
)
def test_names(name, text, named):
    assert is_named(name, text) == named


def test_markdown_is_split_into_its_parts():
    text = (
        "# Ports\n\nDr. Lind paid $3.50 in the U.S. on Monday. It **rained**.\n\n"
        "- Oslo\n2. Bergen\n\n| City | Berths |\n|---|---|\n| Oslo | 12 |\n\n```\nx = 1\n```\n"
    )
    assert [(each.role, each.reading) for each in split(text)][:-1] == [
        ("heading", "Ports"),
        ("prose", "Dr. Lind paid $3.50 in the U.S. on Monday."),
        ("prose", "It rained."),
        ("item", "Oslo"),
        ("item", "Bergen"),
        ("row", "For Oslo (city), berths is 12."),
    ]
    assert split(text)[-1].role == "code"


@given(st.text(alphabet='aZ é😀.?!"\n\r-#>1', max_size=80))
def test_sentences_are_in_order_and_lose_no_letter(text):
    sentences = split(text)
    edges = [edge for each in sentences for edge in (each.start, each.end)]
    assert edges == sorted(edges)
    kept = "".join(text[each.start : each.end] for each in sentences)
    assert [c for c in kept if c.isalpha()] == [c for c in text if c.isalpha()]


def test_words_are_located_whatever_their_punctuation():
    text = "She said: “We’ll   stay,\nfor now.”"
    start, end = locate("we'll stay for now", text)
    assert text[start:end] == "We’ll   stay,\nfor now"
    assert locate("we'll go", text) is None
