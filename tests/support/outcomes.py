"""Outcomes for the observers under test, made without a pipeline."""

from guardrail.pipeline.outcomes import Envelope, Outcome


def outcome_of(origin, record_id, decision):
    return Outcome(Envelope(record_id, b"", origin), decision, b"", decision.output, None, ())
