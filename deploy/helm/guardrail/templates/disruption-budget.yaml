{{- /* Kafka holds the other deployments' records while they are away. Nothing holds HTTP calls. */}}
{{- if .Values.serve.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "guardrail.name" . }}-serve
  labels:
    {{- include "guardrail.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "guardrail.selector" . | nindent 6 }}
      app.kubernetes.io/component: serve
{{- end }}
