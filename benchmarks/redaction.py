"""Speed and peak memory of `redact`, beside PyMuPDF's bare recipe in the same run."""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pymupdf

_NAME = "Odalys Fenwright"
_WORDS = (
    "the committee agreed that each report on delivery and storage should reach the office before "
    "Friday so members can review costs against last year's plan, which was approved in March."
)
_LINES, _WORDS_A_LINE = 45, 13
_FEWEST_PAGES_A_SECOND = 20
_MOST_GROWTH = 1.3


def write_document(path, pages):
    """About 3,500 characters a page, with the name, an address and a phone number on each."""
    chance, document, words = random.Random(1), pymupdf.open(), _WORDS.split()
    for number in range(pages):
        lines = [" ".join(chance.choices(words, k=_WORDS_A_LINE)) for _ in range(_LINES)]
        lines[5] = f"The file was opened by {_NAME} on the same day."
        lines[20] = f"Write to desk{number}@example.org or call (206) 555-01{number % 100:02}."
        document.new_page().insert_text((60, 70), lines, fontsize=10, lineheight=1.5)
    document.save(path, deflate=True)


def bare_recipe(source, output):
    """Only the name, and only PyMuPDF's own check."""
    document = pymupdf.open(source)
    for page in document:
        for box in page.search_for(_NAME):
            page.add_redact_annot(box, fill=(0, 0, 0))
        page.apply_redactions()
    document.scrub()
    document.save(output, garbage=3, deflate=True)
    assert not any(page.search_for(_NAME) for page in pymupdf.open(output))


def ours(source, output):
    from guardrail.pdf import redact

    log = redact(source, output, strings=[_NAME])
    assert log.verified
    assert sum(log.as_dict()["counts"]["by_type"].values()) == 3 * log.pages


def measure(way, source):
    """CPU seconds after a first call has loaded the libraries, and peak megabytes."""
    work = {"bare": bare_recipe, "ours": ours}[way]
    write_document(small := source.with_name("small.pdf"), 1)
    work(small, source.with_name("out.pdf"))
    before = sum(os.times()[:4])
    work(source, source.with_name("out.pdf"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(json.dumps([sum(os.times()[:4]) - before, peak]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(arguments.measure[0], Path(arguments.measure[1]))
    print("| pages | pages per CPU second | bare recipe | ratio | peak MB | bare recipe |")
    print("| --- " * 6 + "|")
    rates = []
    for pages in arguments.pages:
        with tempfile.TemporaryDirectory() as folder:
            write_document(source := Path(folder, "in.pdf"), pages)
            command = [sys.executable, "-m", "benchmarks.redaction", "--measure"]
            (seconds, peak), (bare, bare_peak) = (
                json.loads(subprocess.check_output([*command, way, source]))
                for way in ("ours", "bare")
            )
        rates.append(pages / seconds)
        figures = f"{rates[-1]:.0f} | {pages / bare:.0f} | {bare / seconds:.2f}"
        print(f"| {pages:,} | {figures} | {peak:.0f} | {bare_peak:.0f} |", flush=True)
    return int(min(rates) < _FEWEST_PAGES_A_SECOND or rates[0] > _MOST_GROWTH * rates[-1])


if __name__ == "__main__":
    sys.exit(main())
