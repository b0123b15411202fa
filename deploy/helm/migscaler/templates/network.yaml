{{- $sidecar := include "migscaler.isSidecar" . }}
{{- $pods := include "migscaler.selector" (list . (include "migscaler.host" .)) }}
apiVersion: v1
kind: Service
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
spec:
  selector: {{- $pods | nindent 4 }}
  ports:
    {{- if not $sidecar }}
    - {name: grpc, port: 8086, targetPort: grpc}
    {{- if .Values.expander }}
    - {name: expander, port: 8088, targetPort: expander}
    {{- end }}
    {{- end }}
    - {name: http, port: 8087, targetPort: http}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- $pods | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with .Values.networkPolicy.httpPeers }}
    - ports: [{port: 8087}{{ if $sidecar }}, {port: 8085}{{ end }}]
      from: {{ toJson . }}
    {{- end }}
    {{- if not $sidecar }}
    - ports: [{port: 8086}{{ if .Values.expander }}, {port: 8088}{{ end }}]
      {{- if .Values.autoscaler.image }}
      from:
        - podSelector:
            matchLabels: {{- include "migscaler.selector" (list . "autoscaler") | nindent 14 }}
      {{- else if .Values.networkPolicy.autoscalerPeers }}
      from: {{ toJson .Values.networkPolicy.autoscalerPeers }}
      {{- else }}
      {{- fail "an empty networkPolicy.autoscalerPeers would admit everyone; name the autoscaler's pods" }}
      {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
    {{- range $key, $value := .Values.serviceMonitor.labels }}
    {{ $key }}: {{ $value | quote }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: migscaler
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  endpoints:
    - {port: http, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
