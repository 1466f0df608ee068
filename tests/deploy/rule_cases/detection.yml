rule_files:
  - ../../../dashboards/prometheus/recording.yml
  - ../../../dashboards/prometheus/alerts.yml
evaluation_interval: 1m
group_eval_order:
  [guardrail.recording, guardrail.detection, guardrail.monitor, guardrail.health, guardrail.jobs]

tests:
  - name: a spike is one alert, however many workers there are, and resolves
    interval: 1m
    input_series:
      - series: guardrail_spike_open{job="g", instance="a", pipeline="p"}
        values: 0 0 1 1 1 0x5
      - series: guardrail_spike_open{job="g", instance="b", pipeline="p"}
        values: 0x10
    alert_rule_test:
      - {eval_time: 1m, alertname: GuardrailInjectionSpike, exp_alerts: []}
      - eval_time: 3m
        alertname: GuardrailInjectionSpike
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: critical}
            exp_annotations:
              summary: Prompt injections are far above their baseline.
              description: "`guardrail quarantine alerts` names the reasons in pipeline p."
      - {eval_time: 6m, alertname: GuardrailInjectionSpike, exp_alerts: []}

  - name: a spike between two scrapes is not missed
    interval: 1m
    input_series:
      - series: guardrail_spike_open{job="g", instance="a", pipeline="p"}
        values: 0x10
      - series: guardrail_spikes_total{job="g", instance="a", pipeline="p"}
        values: 0 0 0 1x7
    alert_rule_test:
      - {eval_time: 2m, alertname: GuardrailInjectionSpike, exp_alerts: []}
      - eval_time: 3m
        alertname: GuardrailInjectionSpike
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: critical}
            exp_annotations:
              summary: Prompt injections are far above their baseline.
              description: "`guardrail quarantine alerts` names the reasons in pipeline p."
      - {eval_time: 7m, alertname: GuardrailInjectionSpike, exp_alerts: []}

  - name: an escalation is one alert and resolves, and one between two scrapes is not missed
    interval: 1m
    input_series:
      - series: guardrail_spike_escalated{job="g", instance="a", pipeline="p"}
        values: 0 0 1 1 1 0x10
      - series: guardrail_spike_escalated{job="g", instance="b", pipeline="p"}
        values: 0x15
      - series: guardrail_spike_escalations_total{job="g", instance="a", pipeline="p"}
        values: 0 0 1x7 2x5
    alert_rule_test:
      - {eval_time: 1m, alertname: GuardrailSpikeEscalated, exp_alerts: []}
      - eval_time: 4m
        alertname: GuardrailSpikeEscalated
        exp_alerts: &escalated
          - exp_labels: {job: g, pipeline: p, severity: critical}
            exp_annotations:
              summary: Blocks rose far above their baseline during a spike of flags.
              description: "`guardrail quarantine alerts` names the reasons in pipeline p."
      - {eval_time: 6m, alertname: GuardrailSpikeEscalated, exp_alerts: []}
      - {eval_time: 10m, alertname: GuardrailSpikeEscalated, exp_alerts: *escalated}
      - {eval_time: 14m, alertname: GuardrailSpikeEscalated, exp_alerts: []}

  - name: a mostly flagged pipeline is one alert, however many workers there are, and resolves
    interval: 1m
    input_series:
      - series: guardrail_mostly_flagged{job="g", instance="a", pipeline="p"}
        values: 0 0 1 1 0 0
      - series: guardrail_mostly_flagged{job="g", instance="b", pipeline="p"}
        values: 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: GuardrailMostlyFlagged, exp_alerts: []}
      - eval_time: 2m
        alertname: GuardrailMostlyFlagged
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: warning}
            exp_annotations:
              summary: Nearly all of a pipeline's records are flagged or blocked.
              description: A text that every request of pipeline p carries may be the cause.
      - {eval_time: 4m, alertname: GuardrailMostlyFlagged, exp_alerts: []}

  - name: a false-positive rate that is surely high, as two workers both report it
    interval: 1m
    input_series:
      - series: guardrail_false_positive_ratio{job="g", instance="a", bound="lower", pipeline="p"}
        values: 0.04x20
      - series: guardrail_false_positive_ratio{job="g", instance="b", bound="lower", pipeline="p"}
        values: 0.04x20
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailFalsePositives, exp_alerts: []}
      - eval_time: 16m
        alertname: GuardrailFalsePositives
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: warning}
            exp_annotations:
              summary: Too many harmless records are flagged or blocked.
              description: Reviews of pipeline p show at least 4%.

  - name: a high estimate from few reviews is no alert
    interval: 1m
    input_series:
      - series: guardrail_false_positive_ratio{job="g", instance="a", bound="lower", pipeline="p"}
        values: 0.015x20
      - series: guardrail_false_positive_ratio{job="g", instance="b", bound="lower", pipeline="p"}
        values: 0.015x20
      - series: guardrail_false_positive_ratio{job="g", instance="a", bound="estimate", pipeline="p"}
        values: 0.3x20
      - series: guardrail_false_positive_ratio{job="g", instance="a", bound="upper", pipeline="p"}
        values: 0.8x20
    alert_rule_test:
      - {eval_time: 20m, alertname: GuardrailFalsePositives, exp_alerts: []}

  - name: most injections surely pass
    interval: 1m
    input_series:
      - series: guardrail_miss_ratio{job="g", instance="a", bound="lower", pipeline="p"}
        values: 0.6x20
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailMissedInjections, exp_alerts: []}
      - eval_time: 16m
        alertname: GuardrailMissedInjections
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: warning}
            exp_annotations:
              summary: Most injections pass.
              description: Reviews of pipeline p show at least 60%.

  - name: a wide interval for misses is no alert
    interval: 1m
    input_series:
      - series: guardrail_miss_ratio{job="g", instance="a", bound="lower", pipeline="p"}
        values: 0.2x20
      - series: guardrail_miss_ratio{job="g", instance="a", bound="estimate", pipeline="p"}
        values: 0.7x20
    alert_rule_test:
      - {eval_time: 20m, alertname: GuardrailMissedInjections, exp_alerts: []}

  - name: a fifth of the audited records leak, and those that were gone do not dilute that
    interval: 1m
    input_series:
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0+24x40
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="leak", pipeline="p"}
        values: 0+6x40
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="gone", pipeline="p"}
        values: 0+300x40
    alert_rule_test:
      - {eval_time: 1m, alertname: GuardrailLeak, exp_alerts: []}
      - eval_time: 35m
        alertname: GuardrailLeak
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, severity: critical}
            exp_annotations:
              summary: Published records seem to hold PII.
              description: The auditor suspects 20% of its sample from pipeline p.

  - name: the auditor's base rate is no alert
    interval: 1m
    input_series:
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0+29x60
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="leak", pipeline="p"}
        values: 0+1x60
    alert_rule_test:
      - {eval_time: 60m, alertname: GuardrailLeak, exp_alerts: []}

  - name: three suspects in a quiet pipeline are no alert
    interval: 1m
    input_series:
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="clean", pipeline="p"}
        values: 0x40
      - series: guardrail_audited_records_total{job="g", instance="a", outcome="leak", pipeline="p"}
        values: 0 1 2 3x37
    alert_rule_test:
      - {eval_time: 20m, alertname: GuardrailLeak, exp_alerts: []}

  - name: a policy stops masking one type, which alerts within ten minutes
    interval: 1m
    input_series:
      - series: guardrail_canaries_total{job="g", instance="a", type="EMAIL", outcome="caught", pipeline="p"}
        values: 0+6x20 120x30
      - series: guardrail_canaries_total{job="g", instance="a", type="EMAIL", outcome="leaked", pipeline="p"}
        values: 0x20 6+6x30
      - series: guardrail_canaries_total{job="g", instance="a", type="SSN", outcome="caught", pipeline="p"}
        values: 0+6x50
      - series: guardrail_canaries_total{job="g", instance="a", type="SSN", outcome="leaked", pipeline="p"}
        values: 0x50
    alert_rule_test:
      - {eval_time: 20m, alertname: GuardrailCanariesLeaking, exp_alerts: []}
      - eval_time: 27m
        alertname: GuardrailCanariesLeaking
        exp_alerts:
          - exp_labels: {job: g, pipeline: p, type: EMAIL, severity: critical}
            exp_annotations:
              summary: The live policy lets synthetic PII through.
              description: Pipeline p leaks 46.67% of its EMAIL canaries.

  - name: the canaries' base rate is no alert
    interval: 1m
    input_series:
      - series: guardrail_canaries_total{job="g", instance="a", type="PHONE", outcome="caught", pipeline="p"}
        values: 0+5x40
      - series: guardrail_canaries_total{job="g", instance="a", type="PHONE", outcome="leaked", pipeline="p"}
        values: 0+1x40
    alert_rule_test:
      - {eval_time: 40m, alertname: GuardrailCanariesLeaking, exp_alerts: []}

  - name: two leaked canaries of two are no alert
    interval: 1m
    input_series:
      - series: guardrail_canaries_total{job="g", instance="a", type="PHONE", outcome="caught", pipeline="p"}
        values: 0x20
      - series: guardrail_canaries_total{job="g", instance="a", type="PHONE", outcome="leaked", pipeline="p"}
        values: 0 1 2x18
    alert_rule_test:
      - {eval_time: 10m, alertname: GuardrailCanariesLeaking, exp_alerts: []}
