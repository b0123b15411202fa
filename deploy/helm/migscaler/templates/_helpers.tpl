{{- define "migscaler.name" -}}
{{- $name := ternary .Release.Name (printf "%s-migscaler" .Release.Name) (contains "migscaler" .Release.Name) -}}
{{- $name | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes the root context and a component: server or autoscaler. */}}
{{- define "migscaler.selector" -}}
app.kubernetes.io/name: migscaler
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end -}}

{{/* Takes the root context and a suffix for the name. */}}
{{- define "migscaler.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "migscaler.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "migscaler.labels" $root | nindent 2 }}
{{- end -}}

{{- define "migscaler.labels" -}}
app.kubernetes.io/name: migscaler
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "migscaler.isSidecar" -}}
{{- if eq .Values.mode "sidecar" -}}
{{- if not .Values.autoscaler.image }}{{ fail "mode: sidecar needs autoscaler.image" }}{{ end -}}
true
{{- else if ne .Values.mode "deployment" -}}
{{- fail "mode must be deployment or sidecar" -}}
{{- end -}}
{{- end -}}

{{/* The component whose pods hold the server. */}}
{{- define "migscaler.host" -}}
{{- if include "migscaler.isSidecar" . }}autoscaler{{ else }}server{{ end -}}
{{- end -}}

{{/* The host at which the autoscaler finds the server. */}}
{{- define "migscaler.address" -}}
{{- if include "migscaler.isSidecar" . }}127.0.0.1{{ else }}{{ include "migscaler.name" . }}.{{ .Release.Namespace }}.svc{{ end -}}
{{- end -}}

{{/* The server's service account, as the subject of a binding. */}}
{{- define "migscaler.serverAccount" -}}
{{- $name := printf "%s-%s" (include "migscaler.name" .) (include "migscaler.host" .) -}}
{{- toJson (dict "kind" "ServiceAccount" "namespace" .Release.Namespace "name" $name) -}}
{{- end -}}

{{/* The configuration's cluster block with its namespace, as JSON. Empty if the view is off. */}}
{{- define "migscaler.cluster" -}}
{{- $cluster := dict -}}
{{- if kindIs "map" .Values.config.cluster -}}
{{- $cluster = deepCopy .Values.config.cluster -}}
{{- $_ := set $cluster "namespace" (default .Release.Namespace $cluster.namespace) -}}
{{- end -}}
{{- toJson $cluster -}}
{{- end -}}

{{- define "migscaler.viewNeedsAccount" -}}
{{- $cluster := include "migscaler.cluster" . | fromJson -}}
{{- if and $cluster (not $cluster.kubeconfig) }}true{{ end -}}
{{- end -}}

{{/*
What the signals in use need from the Kubernetes API, as JSON: the namespaces whose pods are
counted (or allPods), nodeMetrics, a token for either, and whether there is any signal at all.
*/}}
{{- define "migscaler.signals" -}}
{{- $needs := dict "namespaces" list "allPods" false "nodeMetrics" false "any" false -}}
{{- range $entry := concat (default list .Values.config.node_groups) (values (default dict .Values.config.pools)) -}}
{{- if kindIs "map" $entry -}}
{{- range $signal := $entry.signals -}}
{{- $_ := set $needs "any" true -}}
{{- $metadata := default dict $signal.metadata -}}
{{- $provider := default dict $metadata.metricProvider -}}
{{- if or $metadata.kubeconfig $provider.kubeconfig -}}
{{- else if eq $signal.type "kubernetes-workload" -}}
{{- $namespace := default $.Release.Namespace $metadata.namespace -}}
{{- if eq (toString $namespace) "*" -}}
{{- $_ := set $needs "allPods" true -}}
{{- else -}}
{{- $_ := set $needs "namespaces" (append $needs.namespaces $namespace | uniq) -}}
{{- end -}}
{{- else if and (eq $signal.type "load") (not $metadata.watcherAddress) -}}
{{- if eq (default "KubernetesMetricsServer" $provider.type) "KubernetesMetricsServer" -}}
{{- $_ := set $needs "nodeMetrics" true -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- $_ := set $needs "namespaces" (sortAlpha $needs.namespaces) -}}
{{- $_ := set $needs "token" (or (not (empty $needs.namespaces)) $needs.allPods $needs.nodeMetrics) -}}
{{- toJson $needs -}}
{{- end -}}
