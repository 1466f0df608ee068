# Series that alerts.yml builds on. Load the two files together.
# Every selector holds job!="", which matches any job. The Helm chart narrows it to its own.
groups:
  - name: guardrail.recording
    rules:
      - record: job_instance:guardrail_worker:present
        expr: group by (job, instance) ({__name__=~"guardrail_.+", job!=""})
      - record: job_pipeline:guardrail_policy_info:present
        expr: group by (job, pipeline) (guardrail_policy_info{job!=""})
      - record: job_pipeline:guardrail_records:rate5m
        expr: sum by (job, pipeline) (rate(guardrail_records_total{job!=""}[5m]))
      - record: job_pipeline:guardrail_unreadable:rate5m
        expr: sum by (job, pipeline) (rate(guardrail_records_total{job!="", action="unreadable"}[5m]))
      # While a partition moves, its old and its new owner may both report it.
      - record: job_pipeline:guardrail_lag_records:sum
        expr: sum by (job, pipeline) (max by (job, pipeline, partition) (guardrail_lag_records{job!=""}))
      - record: job_pipeline_outcome:guardrail_audited_records:increase30m
        expr: sum by (job, pipeline, outcome) (increase(guardrail_audited_records_total{job!=""}[30m]))
      - record: job_pipeline_type_outcome:guardrail_canaries:increase15m
        expr: sum by (job, pipeline, type, outcome) (increase(guardrail_canaries_total{job!=""}[15m]))
      - record: job_kind_outcome:guardrail_jobs:increase15m
        expr: sum by (job, kind, outcome) (increase(guardrail_jobs_total{job!=""}[15m]))
