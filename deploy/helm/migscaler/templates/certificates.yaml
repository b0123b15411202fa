{{- $name := include "migscaler.name" . }}
{{- if not .Values.tls.serverSecret }}
{{- if .Values.tls.clientSecret }}{{ fail "tls.clientSecret needs tls.serverSecret" }}{{ end }}
{{- if and .Values.tls.allowedClients (not (has "cluster-autoscaler" .Values.tls.allowedClients)) }}
{{- fail "tls.allowedClients must keep cluster-autoscaler, the name that the chart issues" }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "migscaler.metadata" (list . "-root") | nindent 2 }}
spec:
  selfSigned: {}
---
# The autoscaler reads its certificate and the CA only at start, so both must last. The CA is
# renewed with the same key and five years in hand, so that no certificate outlives it.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "migscaler.metadata" (list . "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  renewBefore: 43800h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "migscaler.metadata" (list . "") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "migscaler.metadata" (list . "-server") | nindent 2 }}
spec:
  secretName: {{ $name }}-server-tls
  commonName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc, localhost]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth]
  duration: 2160h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: {{ $name }}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "migscaler.metadata" (list . "-client") | nindent 2 }}
spec:
  secretName: {{ $name }}-client-tls
  commonName: cluster-autoscaler
  usages: [digital signature, client auth]
  duration: 35040h
  renewBefore: 17520h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: {{ $name }}}
{{- else if and .Values.autoscaler.image (not .Values.tls.clientSecret) }}
{{- fail "tls.serverSecret needs tls.clientSecret too, for the autoscaler" }}
{{- end }}
