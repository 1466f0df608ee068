rule_files:
  - ../../../dashboards/prometheus/recording.yml
  - ../../../dashboards/prometheus/alerts.yml
evaluation_interval: 1m
group_eval_order:
  [guardrail.recording, guardrail.detection, guardrail.monitor, guardrail.health, guardrail.jobs]

tests:
  - name: half the jobs of one kind fail
    interval: 1m
    input_series:
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="done"}
        values: 0+2x30
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="failed"}
        values: 0+2x30
      - series: guardrail_jobs_total{job="g", instance="a", kind="claims", outcome="done"}
        values: 0+100x30
      - series: guardrail_jobs_total{job="g", instance="a", kind="claims", outcome="failed"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 3m, alertname: GuardrailJobsFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: GuardrailJobsFailing
        exp_alerts:
          - exp_labels: {job: g, kind: redact, severity: warning}
            exp_annotations:
              summary: Many jobs fail.
              description: 50% of the redact jobs failed in the last 15 minutes.

  - name: a few failures among many jobs are no alert
    interval: 1m
    input_series:
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="done"}
        values: 0+20x30
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="failed"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 30m, alertname: GuardrailJobsFailing, exp_alerts: []}

  - name: one broken file on a quiet day is no alert
    interval: 1m
    input_series:
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="done"}
        values: 0x30
      - series: guardrail_jobs_total{job="g", instance="a", kind="redact", outcome="failed"}
        values: 0 1x29
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailJobsFailing, exp_alerts: []}
