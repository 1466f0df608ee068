"""Hash each token, with its neighbours, into rows of the weight table.

Stored models depend on every detail here: a change needs a new model format.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.detectors.injection.learned.tokens import Indexes, Keys, Tokens, tokenize

_BITS, _CONCEPT_BITS = 20, 22
TABLE_SIZE, CONCEPT_SLOTS = 1 << _BITS, 1 << _CONCEPT_BITS
MOST_CONCEPTS = 127

_MIX = np.array([[0x9E3779B97F4A7C15], [0xD6E8FEB86659FD93], [0xA0761D6478BD642F]], np.uint64)
_WORD, _PAIR, _STEM = range(3)
_FIVE_LETTERS = np.uint64((1 << 8 * 5) - 1)
_SENTENCE_START = 127
# A concept is paired with the two before it, in a block of rows for each distance.
_BACK = np.array([[1], [2]])
_SIDES = np.array([[-1], [1]])
_SALTS = np.arange(256, dtype=np.int64) * 0x9E3779B1 % TABLE_SIZE
# A word counts once if it recurs within this many tokens, as in a table or a list of constants.
_ECHO = 8


class Features(NamedTuple):
    """These are rows of the weight table. Row 0 weighs nothing."""

    # For every token: its word, and that with the word before.
    dense: Indexes
    # The tokens that name a concept, and more rows for each of them.
    marked: Indexes
    sparse: Indexes


def features(tokens: Tokens, concepts: NDArray[np.uint8]) -> Features:
    firsts = tokens.sentences[:-1]
    slots = _slots(tokens.keys, firsts)
    sentence = np.arange(len(firsts), dtype=np.uint32).repeat(tokens.sentences[1:] - firsts)
    echoes = _echoes(slots[_WORD], sentence)
    word, pair, stem = concepts.take(slots)
    marked = (((word | pair | stem) != 0) > echoes).nonzero()[0]
    word, pair, stem = word.take(marked), pair.take(marked), stem.take(marked)
    named = np.where(pair, pair, np.where(word, word, stem)).astype(np.intp)

    dense = slots[:_STEM]
    dense >>= _CONCEPT_BITS - _BITS

    # Each concept alone, with the two concepts before it, and with the word on either side.
    sparse = np.empty((5, len(marked)), np.intp)
    within = sentence.take(marked)
    opening, closing = firsts.take(within), tokens.sentences[1:].take(within)
    sparse[0] = named + ((opening == marked) << 7)
    earlier = np.arange(len(marked)) - _BACK
    sparse[1:3] = (named << 7).take(earlier, mode="clip") + named + (_BACK << 14)
    sparse[1:3] *= (earlier >= 0) & (marked.take(earlier, mode="clip") >= opening)
    beside = marked + _SIDES
    sparse[3:] = dense[_WORD].take(beside, mode="clip") ^ _SALTS.take(named + (_SIDES & 128))
    sparse[3:] *= (beside >= opening) & (beside < closing)

    repeated = echoes.nonzero()[0]
    dense[_WORD, repeated] = 0
    dense[_PAIR, repeated[echoes.take(repeated - 1)]] = 0
    return Features(dense, marked, sparse)


def _echoes(words: Indexes, sentence: NDArray[np.uint32]) -> NDArray[np.bool_]:
    size = len(words)
    padded = np.full(size + _ECHO, -1, np.int32)
    padded[_ECHO:] = words | (sentence & 15) << _CONCEPT_BITS
    earlier = np.ndarray((_ECHO, size), np.int32, padded, strides=(4, 4))
    echoes: NDArray[np.bool_] = np.logical_or.reduce(earlier == padded[_ECHO:])
    return echoes


def concept_table(concepts: Sequence[Sequence[str]]) -> NDArray[np.uint8]:
    """The number of the concept in each word's slot. A word in two lists belongs to the first."""
    entries = [(number, word) for number, words in enumerate(concepts, start=1) for word in words]
    tokens = tokenize([word.replace("_", " ") for _, word in entries])
    bounds = tokens.offsets.searchsorted(tokens.texts)
    is_stem = [word.endswith("*") for _, word in entries]
    kinds = np.where(np.diff(bounds) > 1, _PAIR, np.where(is_stem, _STEM, _WORD))
    slots = _slots(tokens.keys, bounds[:-1])[kinds, bounds[1:] - 1]
    slots, first = np.unique(slots, return_index=True)
    table = np.zeros(CONCEPT_SLOTS, np.uint8)
    table[slots] = np.array([number for number, _ in entries])[first]
    return table


def _slots(keys: Keys, firsts: Indexes) -> Indexes:
    hashes = np.empty((3, len(keys)), np.uint64)
    word, pair, stem = hashes
    np.multiply(keys, _MIX[_WORD], out=word)
    np.right_shift(word[:-1], np.uint64(7), out=pair[1:])
    pair[firsts] = _SENTENCE_START
    pair += keys
    np.bitwise_and(keys, _FIVE_LETTERS, out=stem)
    hashes[1:] *= _MIX[1:]
    hashes >>= np.uint64(64 - _CONCEPT_BITS)
    return hashes.view(np.int64)
