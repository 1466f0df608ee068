route:
  receiver: nobody
  # A spike that the worker posts and Prometheus also reports is then one notification.
  group_by: [alertname, pipeline]
  group_wait: 10s

receivers:
  # Alerts show on Alertmanager's page. To be told of them, add your chat or pager here.
  - name: nobody

inhibit_rules:
  - source_matchers: [alertname = GuardrailMostlyUnreadable]
    target_matchers: [alertname = GuardrailUnreadableSurge]
    equal: [job, pipeline]
  - source_matchers: [alertname = GuardrailStalled]
    target_matchers: [alertname = GuardrailFallingBehind]
    equal: [job, pipeline]
