{{- range $component, $own := include "guardrail.components" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "guardrail.name" $ }}-{{ $component }}
  labels:
    {{- include "guardrail.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  selector:
    {{- include "guardrail.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
