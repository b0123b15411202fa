{{- $sidecar := include "migscaler.isSidecar" . }}
{{- if .Values.config.server }}{{ fail "remove config.server: the chart writes it" }}{{ end }}
{{- $config := deepCopy .Values.config }}
{{- $tls := dict "cert" "../tls/tls.crt" "key" "../tls/tls.key" "cacert" "../tls/ca.crt" "allowed_clients" .Values.tls.allowedClients }}
{{- $host := ternary "127.0.0.1" "" (not (empty $sidecar)) }}
{{- $_ := set $config "server" (dict "listen" (printf "%s:8086" $host) "http_listen" ":8087" "tls" $tls) }}
{{- if .Values.expander }}
{{- $_ := set $config.server "expander_listen" (printf "%s:8088" $host) }}
{{- end }}
{{- /* In a pod the view is on unless the file says otherwise. */}}
{{- $_ := set $config "cluster" (include "migscaler.cluster" . | fromJson | default false) }}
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
    address: {{ include "migscaler.address" . }}:8086
    cert: /etc/autoscaler/tls/tls.crt
    key: /etc/autoscaler/tls/tls.key
    cacert: /etc/autoscaler/tls/ca.crt
    {{- with .Values.autoscaler.grpcTimeout }}
    grpc_timeout: {{ . }}
    {{- end }}
