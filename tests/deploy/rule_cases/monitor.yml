rule_files:
  - ../../../dashboards/prometheus/recording.yml
  - ../../../dashboards/prometheus/alerts.yml
evaluation_interval: 1m
group_eval_order:
  [guardrail.recording, guardrail.detection, guardrail.monitor, guardrail.health, guardrail.jobs]

tests:
  - name: records flow and nothing checks them
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="p", action="pass"}
        values: 0+600x30
      - series: guardrail_canaries_total{job="g", instance="a", type="SSN", outcome="caught", pipeline="p"}
        values: 0x30
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailLeakageUnmeasured, exp_alerts: []}
      - eval_time: 20m
        alertname: GuardrailLeakageUnmeasured
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: warning}
            exp_annotations:
              summary: Records flow, but none is audited.
              description: Check that the monitor may read the sink of pipeline p.

  - name: canaries go on, but the auditor may not read the sink
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="p", action="pass"}
        values: 0+600x30
      - series: guardrail_canaries_total{job="g", instance="a", type="SSN", outcome="caught", pipeline="p"}
        values: 0+6x30
      - series: guardrail_audited_records_total{job="g", instance="b", outcome="gone", pipeline="p"}
        values: 0+30x30
    alert_rule_test:
      - {eval_time: 20m, alertname: GuardrailMonitorAbsent, exp_alerts: []}
      - eval_time: 20m
        alertname: GuardrailLeakageUnmeasured
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: warning}
            exp_annotations:
              summary: Records flow, but none is audited.
              description: Check that the monitor may read the sink of pipeline p.

  - name: the monitor ends, and the relay goes on with its canaries
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="p", action="pass"}
        values: 0+600x40
      - series: guardrail_canaries_total{job="g", instance="a", type="SSN", outcome="caught", pipeline="p"}
        values: 0+6x40
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0x40
      - series: guardrail_injection_ratio{job="g", instance="b", pipeline="p", window="recent"}
        values: 0x15 stale
    alert_rule_test:
      - {eval_time: 15m, alertname: GuardrailMonitorAbsent, exp_alerts: []}
      - {eval_time: 24m, alertname: GuardrailMonitorAbsent, exp_alerts: []}
      - eval_time: 27m
        alertname: GuardrailMonitorAbsent
        exp_alerts:
          - exp_labels: {job: g, severity: warning}
            exp_annotations:
              summary: Records flow, but no monitor watches them.
              description: Check that a worker of g has the monitor role.

  - name: the HTTP API alone needs no monitor
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="http.llm", action="pass"}
        values: 0+600x30
    alert_rule_test:
      - {eval_time: 30m, alertname: GuardrailMonitorAbsent, exp_alerts: []}

  - name: canaries alone, an idle pipeline and HTTP traffic are no alert
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="p", action="pass"}
        values: 0+600x30
      - series: guardrail_canaries_total{job="g", instance="b", pipeline="p", type="SSN", outcome="caught"}
        values: 0+6x30
      - series: guardrail_records_total{job="g", instance="a", pipeline="idle", action="pass"}
        values: 5x30
      - series: guardrail_records_total{job="g", instance="a", pipeline="http.llm", action="pass"}
        values: 0+600x30
    alert_rule_test:
      - {eval_time: 30m, alertname: GuardrailLeakageUnmeasured, exp_alerts: []}

  - name: audits alone are no alert
    interval: 1m
    input_series:
      - series: guardrail_records_total{job="g", instance="a", pipeline="p", action="pass"}
        values: 0+600x30
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0+30x30
    alert_rule_test:
      - {eval_time: 30m, alertname: GuardrailLeakageUnmeasured, exp_alerts: []}

  - name: one restart is no alert, and many are
    interval: 1m
    input_series:
      - series: guardrail_agent_restarts_total{job="g", instance="a", role="monitor"}
        values: 0 1x19 2+1x10
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailAgentsRestarting, exp_alerts: []}
      - eval_time: 26m
        alertname: GuardrailAgentsRestarting
        exp_alerts:
          - exp_labels: {job: g, instance: a, role: monitor, severity: warning}
            exp_annotations:
              summary: A role's agents keep starting anew.
              description: See the log of a for the monitor role.

  - name: a moment of dropped writes is no alert, and ten minutes are
    interval: 1m
    input_series:
      - series: guardrail_dropped_writes_total{job="g", instance="a", kind="audit"}
        values: 0 5x19 10+5x20
    alert_rule_test:
      - {eval_time: 12m, alertname: GuardrailSideWritesDropped, exp_alerts: []}
      - eval_time: 35m
        alertname: GuardrailSideWritesDropped
        exp_alerts:
          - exp_labels: {job: g, kind: audit, severity: warning}
            exp_annotations:
              summary: Records for the monitor are being dropped.
              description: The broker does not take writes of the kind audit in time.

  - name: a retry is no alert, and a dropped notification is
    interval: 1m
    input_series:
      - series: guardrail_notifications_total{job="g", instance="a", outcome="failed"}
        values: 0 1x20
      - series: guardrail_notifications_total{job="g", instance="a", outcome="dropped"}
        values: 0x10 1x10
    alert_rule_test:
      - {eval_time: 8m, alertname: GuardrailNotificationsFailing, exp_alerts: []}
      - eval_time: 12m
        alertname: GuardrailNotificationsFailing
        exp_alerts:
          - exp_labels: {job: g, severity: warning}
            exp_annotations:
              summary: The worker can't send its alerts on.
              description: Check the addresses under monitor.notify in g.

  - name: notifications fail again and again
    interval: 1m
    input_series:
      - series: guardrail_notifications_total{job="g", instance="a", outcome="failed"}
        values: 0+2x10
    alert_rule_test:
      - eval_time: 8m
        alertname: GuardrailNotificationsFailing
        exp_alerts:
          - exp_labels: {job: g, severity: warning}
            exp_annotations:
              summary: The worker can't send its alerts on.
              description: Check the addresses under monitor.notify in g.
