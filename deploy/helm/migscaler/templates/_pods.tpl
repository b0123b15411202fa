{{- define "migscaler.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{- define "migscaler.podSettings" -}}
priorityClassName: {{ .Values.priorityClassName | quote }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
# Cluster DNS may not know this name: k3s long forwarded to 8.8.8.8 on Compute Engine.
hostAliases:
  - {ip: 169.254.169.254, hostnames: [metadata.google.internal]}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* The server reads these settings only at start, so a change to them replaces its pods. */}}
{{- define "migscaler.serverAnnotations" -}}
{{- $checksum := dict "checksum/gce" (toJson .Values.config.gce | sha256sum) -}}
{{- $_ := set $checksum "checksum/cluster" (include "migscaler.cluster" . | sha256sum) -}}
{{- $_ := set $checksum "checksum/expander" (toJson .Values.expander | sha256sum) -}}
{{- toYaml (merge $checksum .Values.podAnnotations) -}}
{{- end -}}

{{- define "migscaler.serverContainer" -}}
- name: migscaler
  image: {{ required "set image: none is published, so build one from the Dockerfile" .Values.image | quote }}
  args:
    - serve
    - --config=/etc/migscaler/config/config.yaml
    {{- if .Values.dryRun }}
    - --dry-run
    {{- end }}
  env: {{ toJson .Values.env }}
  ports:
    {{- if not (include "migscaler.isSidecar" .) }}
    - {name: grpc, containerPort: 8086}
    {{- if .Values.expander }}
    - {name: expander, containerPort: 8088}
    {{- end }}
    {{- end }}
    - {name: http, containerPort: 8087}
  # A probe waits up to 3 s for the process that serves gRPC, so each timeout is longer.
  startupProbe:
    httpGet: {path: /healthz, port: http}
    periodSeconds: 2
    timeoutSeconds: 5
    failureThreshold: 60
  livenessProbe:
    httpGet: {path: /healthz, port: http}
    timeoutSeconds: 5
  readinessProbe:
    httpGet: {path: /readyz, port: http}
    periodSeconds: 5
    timeoutSeconds: 5
  resources: {{ toJson .Values.resources }}
  securityContext: {{- include "migscaler.containerSecurity" . | nindent 4 }}
  # No subPath: Kubernetes does not update files that are mounted with one.
  volumeMounts:
    - {name: config, mountPath: /etc/migscaler/config, readOnly: true}
    - {name: server-tls, mountPath: /etc/migscaler/tls, readOnly: true}
    - {name: tmp, mountPath: /tmp}
    {{- if .Values.credentialsSecret }}
    - {name: credentials, mountPath: /etc/migscaler/credentials, readOnly: true}
    {{- end }}
    {{- range .Values.volumeMounts }}
    - {{ toJson . }}
    {{- end }}
{{- end -}}

{{- define "migscaler.serverVolumes" -}}
- name: config
  configMap: {name: {{ include "migscaler.name" . }}}
- name: server-tls
  secret:
    secretName: {{ .Values.tls.serverSecret | default (printf "%s-server-tls" (include "migscaler.name" .)) }}
    defaultMode: 288 # 0440
# The Kubernetes client writes a kubeconfig's inline certificates and key to temporary files.
- name: tmp
  emptyDir: {medium: Memory, sizeLimit: 8Mi}
{{- with .Values.credentialsSecret }}
- name: credentials
  secret: {secretName: {{ . }}, defaultMode: 288}
{{- end }}
{{- range .Values.volumes }}
- {{ toJson . }}
{{- end }}
{{- end -}}
