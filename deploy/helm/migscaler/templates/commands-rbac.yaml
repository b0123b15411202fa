{{- if and .Values.commands (include "migscaler.viewNeedsAccount" .) }}
{{- $name := printf "%s-%s-commands" .Release.Namespace (include "migscaler.name" .) }}
# For `why`, `cost` and `pause` under `kubectl exec`. The server itself needs none of this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods, nodes, persistentvolumes, persistentvolumeclaims], verbs: [get, list]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
  {{- if not .Values.dryRun }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [migscaler-pauses], verbs: [patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{{ include "migscaler.serverAccount" . }}]
{{- end }}
