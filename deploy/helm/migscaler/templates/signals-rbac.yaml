{{- $needs := include "migscaler.signals" . | fromJson }}
{{- $name := printf "%s-%s-signals" .Release.Namespace (include "migscaler.name" .) }}
{{- $account := include "migscaler.serverAccount" . }}
{{- range $namespace := $needs.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels: {{- include "migscaler.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels: {{- include "migscaler.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{{ $account }}]
{{- end }}
{{- if or $needs.allPods $needs.nodeMetrics }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
rules:
  {{- if $needs.allPods }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- end }}
  {{- if $needs.nodeMetrics }}
  - {apiGroups: ["", metrics.k8s.io], resources: [nodes], verbs: [list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{{ $account }}]
{{- end }}
