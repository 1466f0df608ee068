"""What the log and the page both say."""

from collections import Counter

from guardrail.claims.results import Finding, Report, Verdict

FINDINGS: dict[Finding, str] = {
    "contradicted": "Contradicted",
    "not_found": "Not found",
    "partially_supported": "Partially supported",
    "confirmed": "Confirmed",
}


def spaced(code: str) -> str:
    return code.replace("_", " ")


def headline(report: Report) -> str:
    if not report.claims:
        return "No claim to check"
    return (
        f"{'Grounded' if report.grounded else 'Not grounded'}, with {report.confidence} confidence"
    )


def counts(report: Report) -> dict[Finding, int]:
    counted = Counter(verdict.finding for verdict in report.claims)
    return {finding: counted[finding] for finding in FINDINGS}


def warnings(verdict: Verdict) -> list[str]:
    codes = (verdict.claim.sensitivity, *verdict.patterns)
    return [spaced(code) for code in codes if code]


def particulars(verdict: Verdict) -> str:
    claim = verdict.claim
    return (
        f"{verdict.label} · {verdict.confidence} confidence · {claim.type} · "
        f"{claim.verifiability} · {claim.relevance} relevance · {claim.harm} harm"
    )


def judge_note(report: Report) -> str:
    if not report.judge_error:
        return ""
    return f"The judge gave no answer ({report.judge_error}), so the local verdicts stand."
