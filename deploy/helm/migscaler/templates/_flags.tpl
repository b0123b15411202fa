{{/*
The autoscaler's flags before extraArgs, as a JSON list. The first part repeats
`migscaler autoscaler-flags`, whose --explain gives the reasons. A test holds the two equal.
*/}}
{{- define "migscaler.autoscalerFlags" -}}
{{- $cluster := include "migscaler.cluster" . | fromJson -}}
{{- $extra := include "migscaler.extraFlagNames" . | fromJsonArray -}}
{{- $flags := list "--cloud-provider=externalgrpc" (ternary "--expander=price" "--expander=grpc,price" (not .Values.expander)) -}}
{{- if .Values.expander -}}
{{- $flags = append $flags (printf "--grpc-expander-url=%s:8088" (include "migscaler.address" .)) -}}
{{- $flags = append $flags "--grpc-expander-cert=/etc/autoscaler/tls/ca.crt" -}}
{{- end -}}
{{- $hasFloors := (include "migscaler.signals" . | fromJson).any -}}
{{- range $pool := .Values.config.pools -}}
{{- $hasFloors = or $hasFloors (int (default dict $pool).min) -}}
{{- end -}}
{{- /* An older autoscaler would not start with a flag that it lacks. */ -}}
{{- $minor := regexFind ":v?1[.][0-9]+[.]" (toString .Values.autoscaler.image) | trimSuffix "." | splitList "." | last | default "99" | int -}}
{{- if or $hasFloors (and $cluster (ge $minor 26)) -}}
{{- $flags = append $flags "--enforce-node-group-min-size=true" -}}
{{- end -}}
{{- if and $cluster (ge $minor 30) -}}
{{- $flags = append $flags "--scale-down-delay-type-local=true" -}}
{{- end -}}
{{- $flags = append $flags (printf "--node-info-cache-expire-time=%s" (ternary "1h" "0s" (empty $cluster))) -}}
{{- $flags = append $flags "--cloud-config=/etc/autoscaler/config/cloud-config.yaml" -}}
{{- if .Values.autoscaler.image -}}
{{- $flags = append $flags (printf "--namespace=%s" .Release.Namespace) -}}
{{- end -}}

{{- /* Either balancing label in extraArgs replaces ours, since the two kinds cannot be combined. */ -}}
{{- $ignoresLabels := has "balancing-ignore-label" $extra -}}
{{- $namesLabels := has "balancing-label" $extra -}}
{{- if not (or $ignoresLabels $namesLabels) -}}
{{- if $cluster.label_nodes -}}
{{- if .Values.dryRun -}}
{{- range list "topology.gke.io/zone" "migscaler/group" "migscaler/balancing" "migscaler/capacity-type" "migscaler/outdated" -}}
{{- $flags = append $flags (printf "--balancing-ignore-label=%s" .) -}}
{{- end -}}
{{- else -}}
{{- $flags = append $flags "--balancing-label=migscaler/balancing" -}}
{{- end -}}
{{- /* Only this label is sure to keep spot and on-demand apart. */ -}}
{{- if .Values.autoscaler.balanceZones -}}
{{- $flags = append $flags "--balance-similar-node-groups=true" -}}
{{- end -}}
{{- else -}}
{{- $flags = append $flags "--balancing-ignore-label=topology.gke.io/zone" -}}
{{- end -}}
{{- end -}}

{{- $kept := list -}}
{{- range $flags -}}
{{- if not (has (include "migscaler.flagName" .) $extra) -}}
{{- $kept = append $kept . -}}
{{- end -}}
{{- end -}}

{{- /* The autoscaler then compares every other label, and these two would set groups apart. */ -}}
{{- if and $cluster.label_nodes $ignoresLabels (not $namesLabels) -}}
{{- $kept = concat $kept (list "--balancing-ignore-label=migscaler/group" "--balancing-ignore-label=migscaler/balancing") -}}
{{- end -}}
{{- $labels := and $cluster (ne (toString $cluster.label_nodes) "false") -}}
{{- if and $labels (or $ignoresLabels (not $cluster.label_nodes)) (not $namesLabels) -}}
{{- $kept = append $kept "--balancing-ignore-label=migscaler/outdated" -}}
{{- end -}}
{{- toJson $kept -}}
{{- end -}}

{{/* The names of the flags in extraArgs, as a JSON list. */}}
{{- define "migscaler.extraFlagNames" -}}
{{- $names := list -}}
{{- if .Values.autoscaler.image -}}
{{- range .Values.autoscaler.extraArgs -}}
{{- $names = append $names (include "migscaler.flagName" .) -}}
{{- end -}}
{{- end -}}
{{- toJson $names -}}
{{- end -}}

{{/* Takes one argument, and gives nothing if it is no flag. The autoscaler reads _ as -. */}}
{{- define "migscaler.flagName" -}}
{{- regexFind "^--[^=]+" . | trimPrefix "--" | replace "_" "-" -}}
{{- end -}}
