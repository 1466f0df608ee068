"""Small PDFs, written object by object."""

import io
import zlib
from pathlib import Path

import pikepdf
from pikepdf import Array, Dictionary, Name
from PIL import Image, ImageDraw, ImageFont

NAME = "Odalys Fenwright"
EMAIL = "kestrel41@example.org"
KEPT = "The boiler was serviced in March"
SAMPLES = Path(__file__).parents[1] / "samples" / "pdf"


def show(text, x=72, y=650, size=12, before=""):
    return f"BT /F {size} Tf {before} {x} {y} Td ({text}) Tj ET\n"


class Document:
    """One page that says KEPT."""

    def __init__(self):
        self.pdf = pikepdf.new()
        self.root = self.pdf.Root
        self.font = self.pdf.make_indirect(
            Dictionary(
                Type=Name.Font,
                Subtype=Name.Type1,
                BaseFont=Name.Helvetica,
                Encoding=Name.WinAnsiEncoding,
            )
        )
        self.add_page(show(KEPT, y=700))

    def add_page(self, content):
        self.page = self.pdf.add_blank_page().obj
        self.page.Resources = Dictionary(Font=Dictionary(F=self.font))
        self.page.Contents = self.pdf.make_stream(content.encode("latin-1"))

    def draw(self, content, **resources):
        self.page.Contents.write(self.page.Contents.read_bytes() + content.encode("latin-1"))
        for kind, entries in resources.items():
            known = dict(self.page.Resources.get(f"/{kind}", {}).items())
            self.page.Resources[f"/{kind}"] = Dictionary(
                known | {f"/{k}": v for k, v in entries.items()}
            )

    def form(self, content, **keys):
        keys = {"Subtype": Name.Form, "BBox": [0, 0, 612, 792], **keys}
        keys.setdefault("Resources", Dictionary(Font=Dictionary(F=self.font)))
        return self.pdf.make_stream(content.encode("latin-1"), **keys)

    def annotate(self, subtype, **keys):
        keys = {"Subtype": Name(f"/{subtype}"), "Rect": [70, 640, 300, 665], **keys}
        annotation = self.pdf.make_indirect(Dictionary(Type=Name.Annot, **keys))
        self.page.Annots = Array([*self.page.get("/Annots", []), annotation])
        return annotation

    def field(self, label, value, **keys):
        look = self.form(show(value, 2, 6), BBox=[0, 0, 230, 25])
        keys = {"FT": Name.Tx, "T": label, "V": value, "AP": Dictionary(N=look), **keys}
        self.annotate("Widget", **keys)
        self.root.AcroForm = Dictionary(Fields=self.page.Annots)

    def image(self, picture, codec=None, **keys):
        data = zlib.compress(picture.tobytes())
        if codec:
            picture.save(file := io.BytesIO(), "JPEG", **codec)
            data = file.getvalue()
        spaces = {"RGB": Name.DeviceRGB, "CMYK": Name.DeviceCMYK}
        if "ImageMask" not in keys:
            keys["ColorSpace"] = spaces.get(picture.mode, Name.DeviceGray)
        return self.pdf.make_stream(
            data,
            Subtype=Name.Image,
            Width=picture.width,
            Height=picture.height,
            BitsPerComponent=1 if picture.mode == "1" else 8,
            Filter=Name.DCTDecode if codec else Name.FlateDecode,
            **keys,
        )

    def place(self, image, matrix="300 0 0 60 72 500", name="Im"):
        self.draw(f"q {matrix} cm /{name} Do Q\n", XObject={name: image})

    def save(self, path, **options):
        self.pdf.save(path, **options)
        return path


def scan(text=f"Repair ticket for the bicycle\nLeft by {NAME} today", mode="L"):
    picture = Image.new("L", (700, 140), 255)
    ImageDraw.Draw(picture).text((20, 15), text, 0, ImageFont.load_default(40), spacing=16)
    return picture.convert(mode, dither=Image.Dither.NONE)
