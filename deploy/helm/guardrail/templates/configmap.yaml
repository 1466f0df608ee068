{{- $kafka := .Values.config.kafka | default dict }}
{{- $tls := ternary $kafka.tls dict (kindIs "map" $kafka.tls) }}
{{- $sasl := $kafka.sasl | default dict }}
{{- $http := .Values.config.http | default dict }}
{{- $secret := dict "pseudonym_secret" .Values.config.pseudonym_secret "kafka.sasl.password" $sasl.password "kafka.sasl.token" $sasl.token "kafka.tls.key_password" $tls.key_password "http.token" $http.token "http.review_token" $http.review_token }}
{{- range $name, $each := (.Values.config.jobs | default dict).secrets }}
{{- $_ := set $secret (printf "jobs.secrets.%s.password" $name) $each.password }}
{{- end }}
{{- range $key, $value := $secret }}
{{- if $value }}
{{- fail (printf "config.%s would be readable in a ConfigMap; give it as GUARDRAIL_%s in secrets.env or secrets.existingSecret" $key (replace "." "__" $key | upper)) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "guardrail.name" . }}
  labels:
    {{- include "guardrail.labels" . | nindent 4 }}
data:
  guardrail.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
