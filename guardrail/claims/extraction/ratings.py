"""A claim's type, how it can be verified, and how much it matters."""

import re
from collections import Counter

from guardrail.claims.language.figures import figures
from guardrail.claims.language.words import terms
from guardrail.claims.results import ClaimType, Kind, Level, Sensitivity, Verifiability

_SENSITIVE: dict[Sensitivity, str] = {
    "medical_or_scientific": r"""doses?|dosage|\d\ ?(?:mg|mcg)|drugs?|medic(?:ine|ation|al)s?
        |vaccin\w+|cancer|diseases?|symptoms?|diagnos\w+|therap(?:y|ies)|cures?|patients?|pregnan\w+
        |clinical|infections?|diabet\w+|antibiotics?|side\ effects?|blood\ (?:pressure|sugar)|virus
        |heart\ (?:attack|failure)|aspirin|ibuprofen|paracetamol|insulin|supplements?|vitamins?
        |peer-reviewed|scientifically|climate\ change|global\ warming""",
    "legal": r"""(?:il)?legal(?:ly)?|(?:un)?lawful|laws?|statut\w+|liab(?:le|ility)|courts?
        |lawsuits?|sued?|convicted|guilty|fraud|crim(?:e|inal)s?|gdpr|hipaa|copyright|regulations?
        |warranty|complian(?:t|ce)|prison|felony|contracts?""",
    "safety": r"""(?:un)?safe(?:ly|ty)?|toxic|poison\w*|flammable|hazard\w*|dangerous|lethal|fatal
        |explo(?:sive|de)s?|bleach|allerg\w+|overdose|choking|electrocut\w+|harmless|evacuat\w+""",
    "financial": r"""invest(?:ments?|ors?|ing)?|stocks?|share\ price|interest\ rates?|loans?|apr
        |mortgages?|tax(?:es|able)?|revenues?|profits?|dividends?|refund\w*|budget|debt|inflation
        |pensions?|bankrupt\w*|crypto\w*|bitcoin|insurance|fees?|risk-free|earnings""",
}
_TYPES: dict[ClaimType, str] = {
    "causal": r"""because|caus(?:es?|ed|ing)|due\ to|(?:leads?|led)\ to|result(?:s|ed)?\ (?:in|from)
        |prevents?|reduces?|triggers?|thanks\ to|as\ a\ result|cures?""",
    "comparative": r"""than(?!\ [\d$€£])|compared\ (?:to|with)|the\ (?:most|least|\w{3,}est)|unlike
        |twice\ as|outperform\w*""",
    "definition": r"refers?\ to|defined\ as|means|stands\ for|is\ (?:a|an|the)\ (?:\w+\ )?(?:term"
    r"|type|kind|form|process|method|measure|study)|is\ called",
}
_SENSITIVE_PATTERNS = {k: re.compile(rf"\b(?:{v})\b", re.I | re.X) for k, v in _SENSITIVE.items()}
_TYPE_PATTERNS = {k: re.compile(rf"\b(?:{v})\b", re.I | re.X) for k, v in _TYPES.items()}
_INFERRED = re.compile(r"\b(?:therefore|thus|hence|implies|suggests|which means|so that)\b", re.I)
_ASIDE = re.compile(r"\b(?:by the way|incidentally|fun fact|as an aside|unrelated)\b", re.I)


def sensitivity(statement: str) -> Sensitivity | None:
    return next((k for k, each in _SENSITIVE_PATTERNS.items() if each.search(statement)), None)


def type_of(statement: str, kind: Kind) -> ClaimType:
    if kind == "attribution":
        return "attribution"
    stated = {figure.dimension for figure in figures(statement) if not figure.is_loose}
    worded = next((k for k, each in _TYPE_PATTERNS.items() if each.search(statement)), None)
    if stated - {"date"} and worded not in ("causal", "comparative"):
        return "statistic"
    return worded or ("historical" if stated else "assertion")


def verifiability(sentence: str, kind: Kind, claim_type: ClaimType) -> Verifiability:
    if kind == "attribution":
        return "attribution"
    if claim_type == "causal" or kind == "speculation" or _INFERRED.search(sentence):
        return "inference"
    return "hard" if kind == "specific_fact" else "soft"


def relevance(statement: str, sentences_with: Counter[str], is_opening: bool) -> Level:
    """By how many of its words other sentences take up."""
    own = set(terms(statement))
    shared = sum(sentences_with[term] > 1 for term in own)
    if _ASIDE.search(statement):
        return "low"
    if is_opening or 3 * shared >= len(own) > 0:
        return "high"
    return "medium" if shared else "low"


def harm(kind: Kind, is_sensitive: bool) -> Level:
    if is_sensitive:
        return "high"
    return "medium" if kind in ("specific_fact", "attribution") else "low"
