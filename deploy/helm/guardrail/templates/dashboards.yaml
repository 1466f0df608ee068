{{- if .Values.dashboards.enabled }}
{{- include "guardrail.requireFiles" (list . "dashboards") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "guardrail.name" . }}-dashboards
  labels:
    {{- merge (include "guardrail.labels" . | fromYaml) .Values.dashboards.labels | toYaml | nindent 4 }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  {{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
