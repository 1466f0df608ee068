"""Run the models, a row at a time: no work goes into padding, no result depends on a batch."""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer

from guardrail.claims.language.words import FUNCTION_WORDS
from guardrail.claims.models.deberta import LONGEST_ROW

_LONGEST_EMBEDDED = 96


class Embedding(NamedTuple):
    """It has unit vectors for a text, and for each of its tokens that is no function word."""

    whole: NDArray[np.float32]
    tokens: NDArray[np.int64]
    by_token: NDArray[np.float16]


class NliProbabilities(NamedTuple):
    """These say how likely a premise is to entail, leave open or contradict a claim."""

    entailment: float
    neutral: float
    contradiction: float


def _as_text(text: str) -> str:
    """A "[SEP]" in the evidence must not end the premise."""
    return re.sub(r"\[(CLS|SEP|PAD|MASK|UNK)\]", r"(\1)", text)


class _Model:
    def __init__(self, session: onnxruntime.InferenceSession, tokenizer: CompiledTokenizer) -> None:
        self._session = session
        self._tokenizer = tokenizer
        self._inputs = [each.name for each in session.get_inputs()]

    def _encode(self, text: str | tuple[str, str]) -> NDArray[np.int64]:
        """Ids and segments."""
        text = _as_text(text) if isinstance(text, str) else (_as_text(text[0]), _as_text(text[1]))
        encoding = self._tokenizer.encode(text, padding=None, truncation=None)
        return np.array([encoding.ids, encoding.type_ids], np.int64)

    def _run(self, row: NDArray[np.int64]) -> NDArray[np.float32]:
        ids, segments = row[:1], row[1:]
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": segments}
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        return np.asarray(output[0], np.float32)


class Entailment(_Model):
    """It runs the model that compares a premise with a claim."""

    def __init__(
        self,
        session: onnxruntime.InferenceSession,
        tokenizer: CompiledTokenizer,
        labels: Sequence[int],
    ) -> None:
        super().__init__(session, tokenizer)
        self._labels = list(labels)
        # A graph that doesn't fit its description fails here, and not on the first claim.
        self("It is.", "It is.")

    def __call__(self, premise: str, hypothesis: str) -> NliProbabilities:
        """The premise is shortened to fit. A hypothesis never is: what goes unread is undecided."""
        while (row := self._encode((premise, hypothesis))).shape[1] > LONGEST_ROW:
            if len(premise) < 40:
                return NliProbabilities(0, 1, 0)
            premise = premise[: len(premise) * 4 // 5]
        logits = self._run(row)[self._labels].astype(np.float64)
        odds = np.exp(logits - logits.max())
        return NliProbabilities(*(odds / odds.sum()).tolist())


class Embedder(_Model):
    """It runs the model that turns a text into an `Embedding`."""

    def __init__(self, session: onnxruntime.InferenceSession, tokenizer: CompiledTokenizer) -> None:
        super().__init__(session, tokenizer)
        self._fillers = self._encode(" ".join([*FUNCTION_WORDS, *string.punctuation]))[0]

    def __call__(self, text: str) -> Embedding:
        row = self._encode(text)[:, :_LONGEST_EMBEDDED]
        vectors = self._run(row)
        mean = vectors.mean(axis=0)
        kept = ~np.isin(row[0], self._fillers)
        kept[0] |= not kept.any()
        vectors = vectors[kept] / np.linalg.norm(vectors[kept], axis=1, keepdims=True)
        return Embedding(mean / np.linalg.norm(mean), row[0][kept], vectors.astype(np.float16))
