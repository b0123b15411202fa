{{- if .Values.autoscaler.image }}
{{- $local := printf "%s-autoscaler" (include "migscaler.name" .) }}
{{- $global := printf "%s-%s" .Release.Namespace $local }}
{{- $account := dict "kind" "ServiceAccount" "namespace" .Release.Namespace "name" $local }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "migscaler.metadata" (list . "-autoscaler") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
rules:
  # To simulate the scheduler.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: &read [get, list, watch]
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: *read}
  - {apiGroups: [batch], resources: [jobs], verbs: *read}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *read}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceslices], verbs: *read}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: *read
  # To taint and drain nodes, and to say so.
  - {apiGroups: [""], resources: [nodes], verbs: [patch, update]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}
  labels: {{- include "migscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}}
subjects: [{{ toJson $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "migscaler.metadata" (list . "-autoscaler") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, cluster-autoscaler-priority-expander]
    verbs: [delete, get, update]
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cluster-autoscaler], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "migscaler.metadata" (list . "-autoscaler") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $local }}}
subjects: [{{ toJson $account }}]
{{- end }}
