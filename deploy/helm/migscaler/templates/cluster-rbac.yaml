{{- $cluster := include "migscaler.cluster" . | fromJson }}
{{- if include "migscaler.viewNeedsAccount" . }}
{{- $name := printf "%s-%s-cluster" .Release.Namespace (include "migscaler.name" .) }}
{{- $account := include "migscaler.serverAccount" . }}
{{- $writes := not .Values.dryRun }}
{{- /* The server writes unless the key is false. */}}
{{- $deletes := and $writes (ne (toString $cluster.delete_stale_nodes) "false") }}
{{- $machines := false }}
{{- /* Any node can be replaced by hand, unless the server is not to write to Nodes. */}}
{{- $replaces := ne (toString $cluster.label_nodes) "false" }}
{{- range $pool := .Values.config.pools }}
{{- $replaces = or $replaces (default dict $pool).move_back (kindIs "map" (default dict $pool).replace) }}
{{- $machines = or $machines (kindIs "map" (default dict $pool).machines) }}
{{- end }}
{{- $patches := and $writes $replaces }}
{{- /* A dry run's preview and the cost metrics see the running pods as replacing does. */}}
{{- $replaces = or $replaces .Values.dryRun $cluster.cost_by }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs:
      - list
      - watch
      {{- if or $patches $deletes }}
      - get # Each write follows a fresh read.
      {{- end }}
      {{- if $patches }}
      - patch
      {{- end }}
      {{- if $deletes }}
      - delete
      {{- end }}
  {{- if or $replaces $machines (and $writes (ne (toString $cluster.trial_vms) "false")) }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- end }}
  {{- if or $replaces $machines }}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch]}
  {{- end }}
  {{- if $replaces }}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  {{- end }}
  {{- if $writes }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
  {{- if $machines }}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  {{- end }}
  # Its uid marks the MIGs that migscaler makes, which may outlast `machines`.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{{ $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $cluster.namespace | quote }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [migscaler-learned-nodes]
    verbs: [get{{ if $writes }}, patch{{ end }}]
  - {apiGroups: [""], resources: [configmaps], resourceNames: [migscaler-pauses], verbs: [list, watch]}
  {{- if $writes }}
  # RBAC cannot limit a create to one name.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $cluster.namespace | quote }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{{ $account }}]
{{- end }}
