"""Presidio and DataFog behind the two interfaces of `guardrail mask`. Runs in their environment.

python peer.py presidio|datafog spans|filter < input > output
"""

import json
import os
import sys

os.environ.update(DATAFOG_NO_TELEMETRY="1", DO_NOT_TRACK="1")

# Their names for the types that we have; what else they find is not counted against them.
_TYPES = {
    **{name: name for name in ("EMAIL", "PHONE", "SSN", "CREDIT_CARD", "IP_ADDRESS", "PERSON")},
    "EMAIL_ADDRESS": "EMAIL",
    "PHONE_NUMBER": "PHONE",
    "US_SSN": "SSN",
    "IBAN_CODE": "IBAN",
    "US_PASSPORT": "PASSPORT",
    "US_DRIVER_LICENSE": "DRIVER_LICENSE",
}


def presidio():
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_anonymizer import AnonymizerEngine

    # Its e-mail check would otherwise fetch the public suffix list.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    analyzer, anonymizer = AnalyzerEngine(), AnonymizerEngine()
    wanted = [name for name in analyzer.get_supported_entities() if name in _TYPES]

    def mask(text):
        found = analyzer.analyze(text, "en", entities=wanted, score_threshold=0.35)
        spans = [(each.start, each.end, each.entity_type) for each in found]
        return anonymizer.anonymize(text, found).text, spans

    return mask


def datafog():
    from datafog import redact

    def mask(text):
        result = redact(text, backend="rust")
        return result.redacted_text, ((each.start, each.end, each.type) for each in result.entities)

    return mask


def main(peer, mode):
    mask = {"presidio": presidio, "datafog": datafog}[peer]()
    with open(sys.stdout.fileno(), "w", encoding="utf-8") as output:
        for line in sys.stdin:
            if mode == "filter":
                output.write(mask(line)[0])
                continue
            row = json.loads(line)
            spans = [
                {"start": start, "end": end, "type": _TYPES[kind]}
                for start, end, kind in mask(row["text"])[1]
                if kind in _TYPES
            ]
            print(json.dumps({"input_id": row["id"], "spans": spans}), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
