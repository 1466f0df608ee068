# Prometheus alerting rules for the worker. docs/operations.md says what to do about each.
groups:
  - name: guardrail
    rules:
      - alert: GuardrailRecordsExpired
        # The second half catches a worker that found the gap before it was first scraped.
        expr: >
          increase(guardrail_expired_records_total[15m]) > 0
          or (guardrail_expired_records_total > 0 unless guardrail_expired_records_total offset 15m)
        labels: {severity: critical}
        annotations:
          summary: Records expired before they were read.
          description: Retention overtook pipeline {{ $labels.pipeline }}. Its log names the offsets.
      - alert: GuardrailStalled
        expr: guardrail_stalled > 0
        labels: {severity: critical}
        annotations:
          summary: A pipeline has lag and makes no progress.
          description: See the log of {{ $labels.instance }} for pipeline {{ $labels.pipeline }}.
      - alert: GuardrailMostlyUnreadable
        expr: guardrail_mostly_unreadable > 0
        labels: {severity: critical}
        annotations:
          summary: Nearly all of a pipeline's records are unreadable.
          description: The producers of pipeline {{ $labels.pipeline }} may have changed format.
      - alert: GuardrailPartitionsPaused
        expr: guardrail_paused_partitions > 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: The broker refuses a pipeline's writes.
          description: The log of pipeline {{ $labels.pipeline }} names the topic and the error.
      - alert: GuardrailSourceReset
        expr: increase(guardrail_source_resets_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A source was replaced or cut short.
          description: Pipeline {{ $labels.pipeline }} is reading it from its start.
      - alert: GuardrailFallingBehind
        expr: >
          sum by (job, pipeline) (guardrail_lag_records)
          > 300 * sum by (job, pipeline) (rate(guardrail_records_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A pipeline is more than five minutes of work behind.
          description: Add workers for pipeline {{ $labels.pipeline }} before retention overtakes it.
      - alert: GuardrailReloadRefused
        expr: increase(guardrail_reloads_total{outcome="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A changed configuration was refused.
          description: "{{ $labels.instance }} keeps its old policies, and would fail to restart."
