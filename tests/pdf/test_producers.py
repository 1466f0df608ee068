"""Documents as real programs write them."""

import pikepdf
import pymupdf

from guardrail.pdf import redact
from tests.pdf.looking import everything, folded, page_text, present
from tests.pdf.making import EMAIL, NAME, SAMPLES

PRODUCERS = SAMPLES / "producers"


def test_a_letter_printed_by_chromium(tmp_path):
    log = redact(
        PRODUCERS / "chromium.pdf", output := tmp_path / "o.pdf", strings=[NAME, "דוד כהן"]
    )
    assert (log.problems, log.not_found) == ([], [])
    gone = "Odalys Fenwright Quenneville griffith 555-0173 Lindqvist 12/11/1975 Holloway June1962"
    gone += " hunter2 X4821937 512847396 Springfield GB82 כהן ןהכ"
    assert present(gone.split(), everything(output)) == []
    kept = [
        "Northgate Mills Ltd · Invoice 2024-00871 · 9 March 2024",
        "Thank you for the efficient office fit-out.",
        "1,204.50",
        "Total",
        "Account type: Savings",
        "Status: active",
        "Order number 88213345",
        "findings were accepted without amendment.",
        "2022 206 555 0199",
    ]
    assert present(kept, page_text(output)) == kept
    with pymupdf.open(output) as document:
        links = document[0].get_links()
        assert [link["uri"] for link in links if "uri" in link] == ["https://example.com/terms"]
        assert [link["page"] for link in links if "page" in link] == [1]
        assert document.get_toc()[-1][1:] == ["Annex for [REDACTED]", 2]


def test_a_form_made_with_reportlab(tmp_path):
    log = redact(
        PRODUCERS / "reportlab.pdf", output := tmp_path / "o.pdf", strings=[NAME, "鷹森千鶴子"]
    )
    assert (log.problems, log.not_found) == ([], [])
    assert present(["Odalys", "Fenwright", EMAIL, "512847396", "03/1984"], everything(output)) == []
    with pymupdf.open(output) as document:
        assert folded("担当のまで連絡") in folded(document[0].get_text())
    with pikepdf.open(output) as pdf:
        values = {str(field.T): str(field.V) for field in pdf.Root.AcroForm.Fields}
    assert values["branch"] == "Harbour Street"
    assert values["notes"] == "Ask [REDACTED] or mail [REDACTED]"
    assert values["ok"] == "/Yes"
