"""Give an English model a multilingual vocabulary, at four bits a number.

Each foreign piece gets the vectors of the English words that a multilingual model holds to be
nearest to it.
"""

from collections import Counter

import numpy as np
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from guardrail.detectors.injection.learned.second_stage import spaced

SIZE = 56_000
# The sixteen levels that lose the least of a normal distribution (Lloyd and Max).
_POSITIVE = [0.128, 0.388, 0.657, 0.942, 1.256, 1.618, 2.069, 2.733]
LEVELS = np.array([*(-each for each in reversed(_POSITIVE)), *_POSITIVE], np.float32)

# Latin, Greek and Cyrillic; Hebrew and Arabic; Devanagari and Bengali; Thai; Vietnamese and
# punctuation; Chinese, Japanese and Korean.
_SCRIPTS = ((0, 0x500), (0x590, 0x700), (0x900, 0xA00), (0xE00, 0xE80), (0x1E00, 0xD7B0))
_SPECIAL = ("[UNK]", "[CLS]", "[SEP]")
_OPENS_A_WORD = "▁"
_NEIGHBOURS, _SHARPNESS = 6, 25


def joined(words, vectors, foreign_model, foreign_vectors, texts):
    """Return a SentencePiece model, and the vector of each of its pieces.

    `words` is the English model's WordPiece vocabulary. Foreign pieces are kept by how common they
    are in general, and in `texts`.
    """
    proto = ModelProto.FromString(foreign_model.read_bytes())
    english = {
        word.removeprefix("##") if word.startswith("##") else _OPENS_A_WORD + word: number
        for number, word in enumerate(words)
        if word.isascii() and not (word.startswith("[") and len(word) > 1)
    }
    # The multilingual model has a padding row, which its SentencePiece model lacks.
    rows = {each.piece: number + 1 for number, each in enumerate(proto.pieces)}
    foreign = _commonest(proto, foreign_model, english, texts, SIZE - len(english) - len(_SPECIAL))
    shared = [it for it in english if it in rows and it.startswith(_OPENS_A_WORD)]
    spelt = [*shared, *(each.piece for each in foreign.values())]
    centred = foreign_vectors[[rows[it] for it in spelt]] - foreign_vectors.mean(0)
    borrowed = _borrowed(centred, vectors[[english[it] for it in shared]])
    pieces = [
        *proto.pieces[: len(_SPECIAL)],
        *({"piece": it, "score": _score(it)} for it in english),
        *({"piece": it, "score": each.score} for it, each in foreign.items()),
    ]
    model = ModelProto(pieces=pieces, normalizer_spec=proto.normalizer_spec)
    own = vectors[[*map(words.index, _SPECIAL), *english.values()]]
    return model.SerializeToString(), np.concatenate([own, borrowed])


def quantised(rows):
    """Return the mean row, each row's scale, and its levels at two a byte."""
    mean = rows.mean(0)
    scales = (rows - mean).std(1, keepdims=True)
    levels = np.searchsorted((LEVELS[1:] + LEVELS[:-1]) / 2, (rows - mean) / scales)
    return mean, scales, (levels[:, ::2] << 4 | levels[:, 1::2]).astype(np.uint8)


def _score(piece):
    """A whole English word beats two other pieces, so English is cut as its model learned it."""
    return -6.0 if piece.startswith(_OPENS_A_WORD) and len(piece) > 3 else -10.0


def _commonest(proto, path, english, texts, count):
    """Return the foreign pieces to keep, by their spelling in lower case."""
    cut = SentencePieceProcessor(str(path)).encode([spaced(each) for each in texts], out_type=str)
    counts = Counter(piece for pieces in cut for piece in set(pieces))
    by_spelling = {}
    for each in sorted(proto.pieces[len(_SPECIAL) :], key=lambda each: -each.score):
        spelt = each.piece.lower()
        is_known = all(any(a <= ord(char) < b for a, b in _SCRIPTS) for char in spelt)
        if is_known and spelt not in english and " " not in spaced(spelt[1:]).strip():
            by_spelling.setdefault(spelt, each)

    def worth(spelt):
        # A character that is missing can't be spelt at all.
        return by_spelling[spelt].score + 2 * (len(spelt) == 1) + 1.5 * np.log1p(counts[spelt])

    return {it: by_spelling[it] for it in sorted(by_spelling, key=worth, reverse=True)[:count]}


def _borrowed(foreign, english):
    """The first rows of `foreign` are the words of `english`. Return a vector for each other."""
    foreign = foreign / np.linalg.norm(foreign, axis=1, keepdims=True)
    anchors, mean, found = foreign[: len(english)], english.mean(0), []
    for some in np.array_split(foreign[len(english) :], 32):
        likeness = some @ anchors.T
        nearest = np.argpartition(-likeness, _NEIGHBOURS)[:, :_NEIGHBOURS]
        shares = np.exp(_SHARPNESS * np.take_along_axis(likeness, nearest, 1))
        found.append(np.einsum("pn,pnw->pw", shares, english[nearest] - mean))
    mixed, size = np.concatenate(found), np.linalg.norm(english - mean, axis=1).mean()
    return mean + mixed * size / np.linalg.norm(mixed, axis=1, keepdims=True)
