{{- with .Values.secrets.env }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "guardrail.name" $ }}-env
  labels:
    {{- include "guardrail.labels" $ | nindent 4 }}
data:
  {{- range $name, $value := . }}
  {{ $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
