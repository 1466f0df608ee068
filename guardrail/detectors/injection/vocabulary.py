"""The English that attacks are made of, for telling what a disguised word says."""

from itertools import pairwise

from guardrail.detectors.injection.concepts import CONCEPTS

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
# What each beginning of a word is worth: nothing, unless it is a word itself.
_WORTH = {
    word[:size]: size**2 * (word[:size] in WORDS)
    for word in WORDS
    for size in range(2, len(word) + 1)
}


def spaced_into_words(letters: str) -> list[str]:
    """Cut letters that were run together. What is no known word stays in one piece."""
    lower = letters.lower()
    if len(lower) < 9 or lower in WORDS:
        return [letters]
    # For each prefix: its best score, and where its last word begins; -1 for a stray letter.
    size, worth_of = len(lower), _WORTH.get
    scores, begins, score = [0] * (size + 1), [-1] * (size + 1), 0
    for start in range(size + 1):
        if scores[start] < score:
            begins[start] = -1
        else:
            score = scores[start]
        end = start + 2
        while (worth := worth_of(lower[start:end])) is not None and end <= size:
            if worth and score + worth > scores[end]:
                scores[end], begins[end] = score + worth, start
            end += 1
    cuts, end = {0, size}, size
    while end:
        if (begin := begins[end]) < 0:
            end -= 1
        else:
            cuts |= {begin, end}
            end = begin
    return [letters[start:end] for start, end in pairwise(sorted(cuts))]
