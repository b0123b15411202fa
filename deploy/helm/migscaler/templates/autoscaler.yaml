{{- if .Values.autoscaler.image }}
{{- $name := include "migscaler.name" . }}
{{- $sidecar := include "migscaler.isSidecar" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "migscaler.metadata" (list . "-autoscaler") | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "migscaler.selector" (list . "autoscaler") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "migscaler.selector" (list . "autoscaler") | nindent 8 }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        # The autoscaler reads its cloud-config only at start.
        checksum/cloud-config: {{ toJson .Values.autoscaler.grpcTimeout | sha256sum | quote }}
        {{- if $sidecar }}
        {{- include "migscaler.serverAnnotations" . | nindent 8 }}
        {{- else if .Values.podAnnotations }}
        {{- toYaml .Values.podAnnotations | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}-autoscaler
      {{- include "migscaler.podSettings" . | nindent 6 }}
      containers:
        - name: cluster-autoscaler
          image: {{ .Values.autoscaler.image | quote }}
          command: [/cluster-autoscaler]
          args:
            {{- range include "migscaler.autoscalerFlags" . | fromJsonArray }}
            - {{ . | quote }}
            {{- end }}
            {{- range .Values.autoscaler.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8085}
          livenessProbe:
            httpGet: {path: /health-check, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.autoscaler.resources }}
          securityContext: {{- include "migscaler.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: cloud-config, mountPath: /etc/autoscaler/config, readOnly: true}
            - {name: client-tls, mountPath: /etc/autoscaler/tls, readOnly: true}
        {{- if $sidecar }}
        {{- include "migscaler.serverContainer" . | nindent 8 }}
        {{- end }}
      volumes:
        - name: cloud-config
          configMap: {name: {{ $name }}-cloud-config}
        - name: client-tls
          secret:
            secretName: {{ .Values.tls.clientSecret | default (printf "%s-client-tls" $name) }}
            defaultMode: 288 # 0440
        {{- if $sidecar }}
        {{- include "migscaler.serverVolumes" . | nindent 8 }}
        {{- end }}
{{- end }}
