{{- $name := include "guardrail.name" . }}
{{- $secrets := .Values.secrets }}
{{- $roles := dict "worker" (ternary (list "relay") (list "relay" "monitor") .Values.monitor.enabled) "monitor" (list "monitor") "jobs" (list "jobs") }}
{{- range $component, $own := include "guardrail.components" . | fromYaml }}
{{- $serves := eq $component "serve" }}
{{- if and $serves (not (include "guardrail.mayHaveToken" (list $ $own "GUARDRAIL_HTTP_TOKEN" "token"))) }}
{{- fail "serve answers no API call without a token; set secrets.env.GUARDRAIL_HTTP_TOKEN or secrets.existingSecret" }}
{{- end }}
{{- $image := mergeOverwrite (deepCopy $.Values.image) $own.image }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels:
    {{- include "guardrail.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "guardrail.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "guardrail.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $own.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        {{- /* All but jobs load changed policies as they run, so those cost no rebalance. */}}
        {{- $fixed := ternary (omit $.Values.config "policies" "examples" "log_level") $.Values.config (ne $component "jobs") }}
        checksum/settings: {{ list $fixed $secrets.env | toJson | sha256sum | quote }}
        {{- with $own.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        {{- toYaml $own.podSecurityContext | nindent 8 }}
      {{- with $.Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "serviceAccountName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $own $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: guardrail
          image: {{ printf "%s:%s" $image.repository ($image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args:
            - {{ ternary "serve" "run" $serves }}
            - -c
            - /etc/guardrail/guardrail.yaml
            {{- range get $roles $component | default list }}
            - --role={{ . }}
            {{- end }}
          env:
            - {name: GUARDRAIL_HTTP__HOST, value: 0.0.0.0}
            - {name: GUARDRAIL_HTTP__PORT, value: "8080"}
            {{- with $own.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with compact (list $secrets.existingSecret (ternary "" (printf "%s-env" $name) (empty $secrets.env))) }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # Ten minutes, since a first start may download a model.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          # A minute, in which the watchdog tries new Kafka clients first.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $serves }}
          # Requests still arrive until every node has heard that the pod is leaving.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources:
            {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            {{- toYaml $own.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/guardrail, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /home/guardrail/.cache}
            {{- range $index, $secret := $secrets.files }}
            - {name: secret-{{ $index }}, mountPath: /etc/guardrail-secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- with $own.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tmp
          emptyDir: {}
        - name: cache
          {{- $own.cache | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- range $index, $secret := $secrets.files }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
        {{- with $own.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
