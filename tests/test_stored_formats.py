"""What a release has written to the monitor's topics opens whole."""

import json
from pathlib import Path

import pytest

from guardrail.console.alerts import parse_alert
from guardrail.leakage.formats import AuditRequest
from guardrail.pipeline.quarantine import QuarantineRecord
from guardrail.review.verdicts import parse_review
from guardrail.spikes.reports import Counts

SAMPLES = Path(__file__).parent / "samples"
RECORDS = {
    name: record
    for path in sorted(SAMPLES.glob("monitor-v1*.json"))
    for name, record in json.loads(path.read_text()).items()
} | {path.stem: json.loads(path.read_text()) for path in SAMPLES.glob("quarantine-v1-*.json")}
READERS = {
    "verdict": parse_review,
    "receipt": parse_review,
    "counts": Counts.model_validate_json,
    "pointers": AuditRequest.model_validate_json,
    "spike": parse_alert,
    "leak": parse_alert,
    "counts_with_blocks": Counts.model_validate_json,
    "escalation": parse_alert,
    "mostly_flagged": parse_alert,
}


@pytest.mark.parametrize("name", RECORDS)
def test_every_field_survives_and_another_version_is_refused(name):
    record, read = RECORDS[name], READERS.get(name, QuarantineRecord.model_validate_json)
    assert json.loads(read(json.dumps(record)).model_dump_json(exclude_unset=True)) == record
    with pytest.raises(ValueError, match="validation error"):
        read(json.dumps({**record, "v": 2}))
