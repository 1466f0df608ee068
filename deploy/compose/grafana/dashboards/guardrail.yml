apiVersion: 1
providers:
  - name: Guardrail
    folder: Guardrail
    type: file
    options: {path: /etc/dashboards}
