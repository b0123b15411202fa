{{- if not (include "migscaler.isSidecar" .) }}
{{- $token := or (include "migscaler.signals" . | fromJson).token (not (empty (include "migscaler.viewNeedsAccount" .))) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "migscaler.metadata" (list . "-server") | nindent 2 }}
automountServiceAccountToken: {{ $token }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "migscaler.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "migscaler.selector" (list . "server") | nindent 8 }}
      annotations: {{- include "migscaler.serverAnnotations" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "migscaler.name" . }}-server
      # Stated here too, so that a first signal that needs the token replaces the pods.
      automountServiceAccountToken: {{ $token }}
      {{- include "migscaler.podSettings" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "migscaler.selector" (list . "server") | nindent 14 }}
      containers: {{- include "migscaler.serverContainer" . | nindent 8 }}
      volumes: {{- include "migscaler.serverVolumes" . | nindent 8 }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" .Capabilities.KubeVersion.Version }}
  # Otherwise replicas that never got ready, for want of the role, would block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{- include "migscaler.selector" (list . "server") | nindent 6 }}
{{- end }}
{{- end }}
