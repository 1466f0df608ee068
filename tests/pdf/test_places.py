"""Each place where the format can hold a string."""

import base64
from decimal import Decimal

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name, String
from PIL import Image

from guardrail import Guard
from guardrail.pdf import redact
from guardrail.pdf.finder import Finder
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.verifying import Verifier
from tests.pdf.looking import everything, page_text, present
from tests.pdf.making import EMAIL, KEPT, NAME, Document, show

BOTH = f"{NAME}, {EMAIL}"
AS_NAME = "/Odalys#20Fenwright"
SPLIT = "BT /F 12 Tf 72 650 Td (Odalys Fen) Tj /G 12 Tf (wright) Tj ET"
DRAWN = {
    "invisible": show(BOTH, before="3 Tr"),
    "stroked and filled": show(BOTH, before="2 Tr"),
    "as a clip": f"q {show(BOTH, before='7 Tr')} 0 0 600 680 re f Q",
    "clipped away": f"q 0 0 0 0 re W n {show(BOTH)} Q",
    "off the page": show(BOTH, -900, 3000),
    "tiny": show(BOTH, size=0.05),
    "size zero": show(NAME, size=0),
    "squeezed to nothing": show(NAME, before="0 Tz"),
    "mirrored": f"q -1 0 0 1 612 0 cm {show(BOTH)} Q",
    "upside down": f"q -1 0 0 -1 612 792 cm {show(BOTH)} Q",
    "on its side": f"q 0 1 -1 0 700 0 cm {show(BOTH)} Q",
    "slanted": f"q 1 0 0.3 1 -200 0 cm {show(BOTH)} Q",
    "twice for weight": show(BOTH) + show(BOTH, 72.3),
    "typed over other text": show(BOTH, y=700),
    "under a watermark": show(BOTH) + f"0.8 g {show('DRAFT', 60, 630, 50)}",
    "last word first": show("Fenwright", 114) + show("Odalys"),
    "in hex": f"BT /F 12 Tf 72 650 Td <{BOTH.encode().hex()}> Tj ET",
    "by quote operators": "BT /F 12 Tf 14 TL 72 650 Td (Odalys) ' 1 0 (Fenwright) \" ET",
    "outside a text object": f"/F 12 Tf ({NAME}) Tj",
    "in a missing font": f"BT /Gone 12 Tf 72 650 Td ({BOTH}) Tj ET",
    "in a comment": f"% {BOTH}\n",
    "as a stray operand": f"({BOTH}) q Q",
    "for an unknown operator": f"BX ({BOTH}) note EX",
    "in ActualText": f"/Span <</ActualText ({BOTH})>> BDC {show('x')} EMC",
    "in pieces of ActualText": (
        f"/Span <</ActualText (Odalys)>> BDC {show('Odalys')} EMC "
        f"/Span <</ActualText (Fenwright)>> BDC {show('Fenwright', 114)} EMC"
    ),
    "in a marked point": f"/Note <</Who [({BOTH})]>> DP",
    "as a tag": f"{AS_NAME} BMC EMC",
}
PLACES = {}


def place(build):
    PLACES[build.__name__.replace("_", " ")] = build


for label, content in DRAWN.items():
    PLACES[label] = lambda document, content=content: document.draw(content)


@place
def in_two_fonts(d):
    d.draw(SPLIT, Font={"G": Dictionary(Subtype=Name.Type1, BaseFont=Name.Courier)})


@place
def across_a_page_break(d):
    d.draw(show("The key was handed to Odalys", y=80) + show("Page 1", 300, 40))
    d.add_page(show("Annual report", y=760) + show("Fenwright on Monday", y=720))


@place
def nested_forms(d):
    inner = d.form(show(BOTH), Matrix=[0.5, 0, 0, 0.5, 20, 20])
    outer = d.form("/Inner Do", Resources=Dictionary(XObject=Dictionary(Inner=inner)))
    d.draw("/Outer Do 1 0 0 1 0 -50 cm /Outer Do", XObject={"Outer": outer})


@place
def form_without_resources(d):
    form = d.form(show(BOTH))
    del form.Resources
    d.draw("/X Do", XObject={"X": form})


@place
def form_never_drawn(d):
    d.draw("", XObject={"X": d.form(show(BOTH))})


@place
def resources_shared_by_pages(d):
    d.draw("/X Do", XObject={"X": d.form(show(BOTH))})
    shared = d.page.Resources = d.pdf.make_indirect(d.page.Resources)
    d.add_page(show("Second page"))
    d.page.Resources = shared


@place
def page_with_odd_boxes(d):
    d.draw(show(BOTH))
    d.page.MediaBox, d.page.UserUnit, d.page.Rotate = [-100, 200, 700, 900], 2, 270


@place
def tiling_pattern(d):
    keys = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 300, "YStep": 40}
    pattern = d.form(show(BOTH, 0, 10), BBox=[0, 0, 300, 40], **keys)
    del pattern.Subtype
    d.draw("/Pattern cs /P scn 0 0 612 400 re f", Pattern={"P": pattern})


@place
def soft_mask(d):
    group = d.form("1 g " + show(BOTH), Group=Dictionary(S=Name.Transparency, CS=Name.DeviceGray))
    state = Dictionary(SMask=Dictionary(S=Name.Luminosity, G=group))
    d.draw("q /S gs 0 0 612 680 re f Q", ExtGState={"S": state})


@place
def glyph_of_a_type_3_font(d):
    glyph = d.pdf.make_stream(f"1000 0 d0 {show(NAME, 0, 0, 100)}".encode())
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, 0, 1000, 1000],
        FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
        CharProcs=Dictionary(a=glyph),
        Encoding=Dictionary(Differences=[97, Name.a]),
        FirstChar=97,
        LastChar=97,
        Widths=[1000],
        Resources=Dictionary(Font=Dictionary(F=d.font)),
    )
    d.draw("BT /T 120 Tf 72 500 Td (a) Tj ET", Font={"T": font})


@place
def hidden_stamp(d):
    d.annotate("Stamp", F=2, AP=Dictionary(N=d.form(show(BOTH))))


@place
def appearance_when_pressed(d):
    d.annotate("Widget", AP=Dictionary(N=d.form(""), D=Dictionary(On=d.form(show(BOTH)))))


@place
def icon_and_caption_of_a_button(d):
    d.annotate("Widget", MK=Dictionary(CA=BOTH, I=d.form(show(BOTH))), TU=BOTH)


@place
def name_in_two_fields(d):
    d.field("a", "Odalys")
    d.field("b", "Fenwright")


@place
def choices_of_a_list(d):
    d.field("who", "nobody", FT=Name.Ch, Opt=[[NAME, BOTH], "nobody"])


@place
def state_of_a_radio_button(d):
    state = Name(f"/{NAME}")
    d.annotate("Widget", AS=state, V=state, AP=Dictionary(N=Dictionary({f"/{NAME}": d.form("")})))


@place
def field_name_and_rich_value(d):
    d.field(NAME, "yes", RV="<p><b>Odalys</b> Fenwright</p>", DV=d.pdf.make_stream(BOTH.encode()))


@place
def xfa(d):
    d.root.AcroForm = Dictionary(Fields=[], XFA=["datasets", d.pdf.make_stream(BOTH.encode())])


@place
def signature(d):
    d.field("s", "", FT=Name.Sig, V=Dictionary(Type=Name.Sig, Contents=b"\x30\x82" + BOTH.encode()))


@place
def overlay_of_a_pending_redaction(d):
    d.annotate("Redact", OverlayText=BOTH, Rect=[70, 690, 300, 715])
    d.draw(show(NAME))


@place
def escaped_link(d):
    address = "https://example.com/?to=kestrel41%40example.org&n=%4Fdalys+%46enwright"
    d.annotate("Link", A=Dictionary(S=Name.URI, URI=address))


@place
def link_on_the_name(d):
    d.draw(show(NAME))
    d.annotate("Link", A=Dictionary(S=Name.URI, URI="https://example.com/ofenwright"))


@place
def base64_in_a_link(d):
    token = base64.b64encode(f"{NAME}'s pay slip".encode()).decode()
    d.annotate("Link", A=Dictionary(S=Name.URI, URI=f"https://example.com/?t={token}"))


@place
def names_that_are_not_utf_8(d):
    d.root.Mine = pikepdf.Object.parse(b"<< /Odalys#A0Fenwright /Odalys#A0Fenwright /#FF 1 >>")


@place
def attributes_from_the_page_tree(d):
    d.draw("/X Do", XObject={"X": d.form(show(BOTH))})
    d.root.Pages.Resources, d.root.Pages.Rotate = d.page.Resources, 90
    d.root.Pages.CropBox = [50, 600, 500, 750]
    del d.page.Resources


@place
def content_shared_by_pages(d):
    d.draw("q 2 0 0 2 -72 -650 cm " + show(BOTH))
    shared = d.page.Contents
    d.add_page("")
    d.page.Contents = [shared, d.pdf.make_stream(b"")]


@place
def form_in_a_layer_that_only_prints(d):
    usage = Dictionary(View=Dictionary(ViewState=Name.OFF))
    layer = d.pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Print", Usage=usage))
    d.root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    rule = Dictionary(Type=Name.OCMD, OCGs=[layer], P=Name.AllOn)
    d.draw("/X Do", XObject={"X": d.form(show(BOTH), OC=rule)})


@place
def form_that_is_also_an_appearance(d):
    form = d.form(show(BOTH))
    d.draw("/X Do", XObject={"X": form})
    d.annotate("Stamp", AP=Dictionary(N=form))


@place
def launched_file(d):
    d.root.OpenAction = Dictionary(S=Name.Launch, F=r"C:\Users\OdalysFenwright\pay.xls")


@place
def script(d):
    d.root.OpenAction = Dictionary(S=Name.JavaScript, JS=f"app.alert('{BOTH}')")


@place
def attached_to_a_note(d):
    file = Dictionary(F="a.txt", EF=Dictionary(F=d.pdf.make_stream(BOTH.encode())))
    d.annotate("FileAttachment", FS=file)


@place
def named_destinations(d):
    target = Array([d.page, Name.Fit])
    d.root.Names = Dictionary(Dests=Dictionary(Names=[NAME, target]))
    d.root.Dests = Dictionary({f"/{NAME}": target})


@place
def page_label_layer_and_thread(d):
    d.root.PageLabels = Dictionary(Nums=[0, Dictionary(P=BOTH)])
    layer = d.pdf.make_indirect(Dictionary(Type=Name.OCG, Name=BOTH))
    d.root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(Name=NAME, Order=[[NAME, layer]]))
    d.root.Threads = [Dictionary(I=Dictionary(Title=BOTH))]


@place
def names_of_resources_and_colours(d):
    tint = Dictionary(FunctionType=2, Domain=[0, 1], N=1, C0=[1], C1=[Decimal("0.2")])
    colour = Array([Name.Separation, Name(f"/{NAME}"), Name.DeviceGray, tint])
    d.draw(f"{AS_NAME} cs 1 scn 0 0 9 9 re f", ColorSpace={NAME: colour})


@place
def private_keys(d):
    d.root.Mine = Dictionary({f"/{NAME}": [[BOTH]], "/Blob": d.pdf.make_stream(BOTH.encode())})
    d.page.PieceInfo = Dictionary(App=Dictionary(Private=BOTH))
    d.pdf.trailer.Mine = BOTH


@place
def strings_in_other_encodings(d):
    d.root.Mine = [String(BOTH.encode(each)) for each in ("utf-16", "utf-16-be", "utf-8-sig")]


@place
def deleted_page_that_a_bookmark_keeps(d):
    gone = Dictionary(Type=Name.Page, Contents=d.pdf.make_stream(show(BOTH).encode()))
    d.root.OpenAction = [d.pdf.make_indirect(gone), Name.Fit]


@place
def colour_profile(d):
    profile = d.pdf.make_stream(b"\0\1desc" + NAME.encode("utf-16-be"), N=3)
    d.root.OutputIntents = [Dictionary(S=Name.GTS_PDFA1, DestOutputProfile=profile)]


@place
def exif_and_comment_of_a_photo(d):
    exif = Image.Exif()
    exif[0x013B] = BOTH
    d.place(d.image(Image.new("RGB", (40, 40), "teal"), {"exif": exif, "comment": BOTH}))


@pytest.mark.parametrize("where", PLACES)
def test_it_is_noticed_and_removed(where, tmp_path):
    PLACES[where](document := Document())
    source = document.save(tmp_path / "in.pdf", compress_streams=False)
    output, secrets = tmp_path / "out.pdf", ["Odalys", "Fenwright", "kestrel41"]
    verifier = Verifier(Finder([NAME], Guard("logs")), Ocr())
    verifier.verify(source.read_bytes())
    assert verifier.problems

    log = redact(source, output, strings=[NAME])
    assert log.problems == []
    assert present(secrets, everything(output)) == []
    assert present([KEPT], page_text(output))
    with pikepdf.open(output) as result:
        assert len(result.pages) == len(document.pdf.pages)
        assert result.pages[0].MediaBox == document.pdf.pages[0].MediaBox
    assert b"Guardrail" not in output.read_bytes()
