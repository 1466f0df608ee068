"""With the real small model."""

import json
from datetime import date
from pathlib import Path

import pytest

from guardrail import Guard
from guardrail.claims import ClaimsError, ClaimsSettings, PackSettings
from tests.claims.conftest import checker_with

PORT = {
    "id": "port",
    "title": "Port of Halvik",
    "text": "The port opened in 1962.  It has 12 berths.\nThe harbour is not open to cruise ships. "
    "“We will double the cranes by spring,” said Tove Lind. The ferry fee is €40.",
}


def verdict(checker, claim, evidence=(PORT,)):
    return checker.check_claim(claim, evidence).claims[0]


@pytest.mark.parametrize(
    ("claim", "finding", "label", "patterns"),
    [
        ("The port of Halvik opened in 1962.", "confirmed", "true_positive", ()),
        ("The ferry fee is 40 euros.", "confirmed", "true_positive", ()),
        ("The port of Halvik opened in 1972.", "contradicted", "false_positive", ()),
        ("The ferry fee is $40.", "contradicted", "false_positive", ()),
        ("The harbour is open to cruise ships.", "contradicted", "false_positive", ()),
        ("Koalas sleep in eucalyptus trees.", "not_found", "out_of_scope", ()),
        ('Tove Lind said, "We will double the cranes."', "confirmed", "true_positive", ()),
        (
            'Per Olsen said, "We will double the cranes."',
            *("contradicted", "false_positive", ("wrong_source",)),
        ),
        (
            'Tove Lind said, "We will sell the cranes."',
            *("not_found", "false_positive", ("invented_citation",)),
        ),
        (
            "According to the Brookfield Institute, the port opened in 1962.",
            *("not_found", "false_positive", ("invented_citation",)),
        ),
    ],
)
def test_findings(checker, claim, finding, label, patterns):
    found = verdict(checker, claim)
    assert (found.finding, found.label, found.patterns) == (finding, label, patterns)


@pytest.mark.parametrize(
    ("claim", "pattern"),
    [
        ("The port of Halvik opened in 1962 with 340 workers.", "invented_specific"),
        ("Studies show that the port has 12 berths.", "unsourced_authority"),
    ],
)
def test_what_is_added_to_a_true_claim_is_named(checker, claim, pattern):
    found = verdict(checker, claim)
    assert (found.label, found.patterns) == ("insufficient_evidence", (pattern,))


def test_an_old_figure_is_not_current(checker):
    evidence = [
        {"id": "old", "date": "2011", "text": "Halvik has 3,400 residents."},
        {"id": "new", "date": "2023", "text": "Halvik has 3,800 residents."},
    ]
    found = verdict(checker, "Halvik currently has 3,400 residents.", evidence)
    assert (found.finding, found.patterns) == ("contradicted", ("outdated_figure",))
    assert found.evidence[0].id == "new"
    assert verdict(checker, "Halvik has 3,800 residents.", evidence).finding == "confirmed"


def test_details_of_two_sources_are_not_one_fact(checker):
    evidence = [
        "A trial in Oslo enrolled 400 adults.",
        "A trial in Bergen cut blood pressure by 12%.",
    ]
    found = verdict(checker, "A trial of 400 adults in Oslo cut blood pressure by 12%.", evidence)
    assert (found.finding, found.patterns) == ("partially_supported", ("merged_sources",))


def test_another_countrys_budget_confirms_nothing(checker):
    text = "# Germany\n\nThe draft budget is €53bn."
    assert not checker.check(text, ["France's draft budget is €53bn."]).grounded
    assert checker.check(text, ["Germany's draft budget is €53bn."]).grounded


def test_the_evidence_is_quoted_exactly(checker):
    row = checker.check_claim('Tove Lind said, "We will double the cranes."', [PORT]).as_dict()
    claim = row["claims"][0]
    place = claim["evidence_ref"]
    assert claim["evidence_span"] == PORT["text"][place["start"] : place["end"]]
    assert claim["evidence_span"].startswith("“We will")


def test_repeats_point_back_and_sensitive_claims_lead(checker):
    text = "Halvik's port opened in 1962. Koalas eat leaves. Halvik's port opened in 1962. "
    report = checker.check(text + "The ferry fee is €90.", [PORT])
    assert [each.claim.id for each in report.claims] == ["c4", "c2", "c1", "c3"]
    repeat = report.claims[-1]
    assert (repeat.label, repeat.finding, repeat.duplicate_of) == ("duplicate", "confirmed", "c1")
    assert not report.grounded


def test_a_pack_can_be_complete_dated_and_restricted(checker):
    rumour = {"text": "The port of Halvik has a museum.", "url": "https://blog.example/a"}
    official = {**PORT, "url": "https://www.halvik.example/port"}
    settings = PackSettings(
        permitted_sources=["halvik.example"], complete=True, covers_until=date(2024, 12, 31)
    )
    pack = checker.index([rumour, official], settings)
    assert verdict(checker, rumour["text"], [rumour]).finding == "confirmed"
    assert verdict(checker, rumour["text"], pack).label == "false_positive"
    assert verdict(checker, "The port had 15 berths in 2031.", pack).label == "out_of_scope"


def test_a_named_pack_is_read_once(checker, tmp_path):
    (file := tmp_path / "port.md").write_text(PORT["text"])
    named = checker_with(packs={"port": {"paths": [tmp_path]}})
    named.pack("port")
    file.unlink()
    assert named.check("The port opened in 1962.", named.pack("port")).grounded
    with pytest.raises(ClaimsError, match="which has port"):
        named.pack("ports")


def test_a_search_can_be_plugged_in(checker):
    def search(claim):
        return [PORT] if "port" in claim else []

    report = checker.check("The port opened in 1962. Koalas eat leaves.", search)
    assert {each.claim.id: each.finding for each in report.claims} == {
        "c1": "confirmed",
        "c2": "not_found",
    }


@pytest.mark.parametrize(
    ("text", "evidence", "cause"),
    [
        (" \n", [PORT], "empty_text"),
        (None, [PORT], "bad_text"),
        ("Oslo is big.", [], "empty_evidence"),
        ("Is Oslo big?", [" "], "empty_evidence"),
        ("Oslo is big.", "Oslo is big.", "bad_evidence"),
        ("Oslo is big.", [{"body": "Oslo"}], "bad_evidence"),
        ("Oslo is big. " * 20_000, [PORT], "too_large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_unquoted(checker, text, evidence, cause):
    with pytest.raises(ClaimsError) as raised:
        checker.check(text, evidence)
    assert raised.value.cause == cause
    assert "Oslo" not in str(raised.value)


def test_a_folder_that_is_no_model_is_named(checker, tmp_path):
    with pytest.raises(ClaimsError, match=r"has no config\.json") as raised:
        type(checker)(ClaimsSettings(model=str(tmp_path))).check("The port is old.", [PORT])
    assert raised.value.cause == "model"


def test_masking_reaches_pieces_that_lost_their_context(checker):
    text = "Her SSN is 536-90-4399. Her card is 4111 1111 1111 1111. Did tove@halvik.no write?"
    text += '\n\nShe said, "my password is hunter2xyz9 and it expired in May."'
    evidence = [{"id": "ola@halvik.no", "text": "Her SSN is 536-90-4388. Her card is lost."}]
    report = checker.check(text, evidence)
    raw, masked = (json.dumps(report.as_dict(mask)) for mask in (None, Guard("logs").mask))
    for private in ("4399", "4388", "4111", "tove@", "ola@", "hunter2"):
        assert private in raw
        assert private not in masked


def test_the_stored_format_keeps_its_fields(checker):
    sample = json.loads((Path(__file__).parents[1] / "samples" / "claims-v1.json").read_text())
    report = checker.check("The port opened in 1962. Why?", [PORT]).as_dict()
    assert report["v"] == sample["v"]
    assert report.keys() >= sample.keys()
    assert report["skipped"] == sample["skipped"]
    for key in sample["claims"][0].keys() - {"support", "confidence"}:
        assert report["claims"][0][key] == sample["claims"][0][key]


def test_one_reversed_word_in_a_long_sentence_is_not_confirmed(checker):
    sentence = (
        "After the long winter strike, the harbour board of Halvik {} the council's plan to dredge "
        "the northern channel, rebuild the timber quay and move the ferry terminal out of town."
    )
    found = verdict(checker, sentence.format("approved"), [sentence.format("rejected")])
    assert found.finding == "contradicted"


def test_a_passage_speaks_for_its_source(checker):
    evidence = [{"source": "Halvik Council", "text": "The port has 12 berths."}]
    claim = "According to {}, the port has 12 berths."
    assert verdict(checker, claim.format("Halvik Council"), evidence).finding == "confirmed"
    cited = verdict(checker, "The port has 12 berths (Smith et al., 2020).", evidence)
    assert cited.patterns == ("invented_citation",)


def test_a_large_pack_is_read_only_where_it_has_the_subject(checker):
    ports = [f"The port of Vik{letter} opened in 1901." for letter in "abcdefghijklmnopqrstuvwxyz"]
    pack = checker.index([*ports, PORT])
    hits = pack.search("The port of Halvik opened in 1901.").hits
    assert {hit.line.passage.id for hit in hits} == {"port"}
