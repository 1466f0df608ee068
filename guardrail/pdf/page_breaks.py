"""Values that a page break cuts in two."""

from guardrail.pdf.finder import Finder
from guardrail.pdf.layout import Found, Layout, items_of

# A running header or footer may stand between the halves.
_EDGE_LINES, _EDGE_CHARS = 5, 60


def across_pages(first: Layout, second: Layout, finder: Finder) -> list[tuple[Found, Found]]:
    """The values that begin at the foot of one page and end at the head of the next."""
    tails, heads = first.rows[-_EDGE_LINES:], second.rows[:_EDGE_LINES]
    pairs, seams, size = [], {}, 0
    for tail in tails:
        for head in heads:
            before = tail.text[-_EDGE_CHARS:]
            pairs.append(f"{before}\n{head.text[:_EDGE_CHARS]}\n\nx x\n\n")
            seams[size + len(before)] = (tail, head)
            size += len(pairs[-1])
    return [
        (
            Found(hit, items_of(tail.owners[hit.start - seam :])),
            Found(hit, items_of(head.owners[: hit.end - seam - 1])),
        )
        for hit in finder.find_cut("".join(pairs), list(seams))
        for seam, (tail, head) in seams.items()
        if hit.start < seam < hit.end - 1
    ]
