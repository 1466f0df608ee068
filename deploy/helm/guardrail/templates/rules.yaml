{{- if .Values.rules.enabled }}
{{- include "guardrail.requireFiles" (list . "rules") }}
{{- $settings := .Values.rules }}
{{- $groups := list }}
{{- $alerts := list }}
{{- range $file := list "rules/recording.yml" "rules/alerts.yml" }}
{{- range $group := ($.Files.Get $file | fromYaml).groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $alerts = append $alerts $rule.alert }}
{{- with $settings.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
{{- end }}
{{- $rule = mergeOverwrite $rule (get $settings.overrides $rule.alert | default dict) }}
{{- end }}
{{- /* Two releases in one cluster must not both alert on each other's pods. */}}
{{- $_ := set $rule "expr" (replace "job!=\"\"" (printf "job=%q" (include "guardrail.job" $)) $rule.expr) }}
{{- if not (has $rule.alert $settings.disabled) }}
{{- $kept = append $kept $rule }}
{{- end }}
{{- end }}
{{- if $kept }}
{{- $groups = append $groups (dict "name" $group.name "rules" $kept) }}
{{- end }}
{{- end }}
{{- end }}
{{- range concat $settings.disabled (keys $settings.overrides) }}
{{- if not (has . $alerts) }}
{{- fail (printf "rules: there is no alert %s; the alerts are %s" . (join ", " $alerts)) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "guardrail.name" . }}
  labels:
    {{- merge (include "guardrail.labels" . | fromYaml) $settings.labels | toYaml | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
