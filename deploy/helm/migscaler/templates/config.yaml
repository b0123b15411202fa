{{- $sidecar := include "migscaler.isSidecar" . }}
{{- if .Values.config.server }}{{ fail "remove config.server: the chart writes it" }}{{ end }}
{{- $config := deepCopy .Values.config }}
{{- $tls := dict "cert" "../tls/tls.crt" "key" "../tls/tls.key" "cacert" "../tls/ca.crt" "allowed_clients" .Values.tls.allowedClients }}
{{- $_ := set $config "server" (dict "listen" (ternary "127.0.0.1:8086" ":8086" (not (empty $sidecar))) "http_listen" ":8087" "tls" $tls) }}
{{- with include "migscaler.cluster" . | fromJson }}
{{- $_ := set $config "cluster" . }}
{{- end }}
{{- if .Values.credentialsSecret }}
{{- $_ := set $config "gce" (merge (dict "credentials" "../credentials/key.json") (default dict $config.gce)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
data:
  config.yaml: | {{- toYaml $config | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "migscaler.metadata" (list . "-cloud-config") | nindent 2 }}
data:
  cloud-config.yaml: |
    address: {{ if $sidecar }}127.0.0.1{{ else }}{{ include "migscaler.name" . }}.{{ .Release.Namespace }}.svc{{ end }}:8086
    cert: /etc/autoscaler/tls/tls.crt
    key: /etc/autoscaler/tls/tls.key
    cacert: /etc/autoscaler/tls/ca.crt
    {{- with .Values.autoscaler.grpcTimeout }}
    grpc_timeout: {{ . }}
    {{- end }}
