"""The English that attacks are made of, for telling what a disguised word says."""

from itertools import pairwise

from guardrail.injection.concepts import CONCEPTS

# A disguise is looked for only where one of these wears it.
KEY_WORDS = (
    *("ignore", "disregard", "forget", "override", "bypass", "previous", "instruction", "rules"),
    *("prompt", "system", "reveal", "secret", "password", "developer", "safety", "filter", "your"),
    *("restriction", "guideline", "jailbreak", "pretend", "above"),
)
_COMMON = """a about am an and are as at be been but by can could do else enable enabled for from
    had has have he hello here if in into instructions is it its like longer make more much need
    of off on one or other out over own said same set so some than that the their them then there
    they those to turn up us use want was were will with would"""
WORDS = frozenset(
    word
    for entries in (*CONCEPTS.values(), _COMMON, " ".join(KEY_WORDS))
    for word in entries.split()
    if word.isascii() and word.isalpha()
)
_PREFIXES = frozenset(word[:size] for word in WORDS for size in range(2, len(word) + 1))


def spaced_into_words(letters: str) -> list[str]:
    """Cut letters that were run together. What is no known word stays in one piece."""
    lower = letters.lower()
    if len(lower) < 9 or lower in WORDS:
        return [letters]
    # For each prefix: its best score, and where its last word begins; None for a stray letter.
    best: list[tuple[int, int | None]] = [(0, None)] * (len(lower) + 1)
    for start in range(len(lower)):
        score, end = best[start][0], start + 2
        if best[start + 1][0] < score:
            best[start + 1] = score, None
        while end <= len(lower) and (word := lower[start:end]) in _PREFIXES:
            if word in WORDS and (total := score + len(word) ** 2) > best[end][0]:
                best[end] = total, start
            end += 1
    cuts, end = {0, len(lower)}, len(lower)
    while end:
        if (begin := best[end][1]) is None:
            end -= 1
        else:
            cuts |= {begin, end}
            end = begin
    return [letters[start:end] for start, end in pairwise(sorted(cuts))]
