{{- if eq .Values.certificates.source "self" -}}
# Empty: the replicas fill it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "scaleguard.secret" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
type: Opaque
{{- else if eq .Values.certificates.source "cert-manager" -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "scaleguard.secret" . }}
  dnsNames: [{{ include "scaleguard.host" . }}]
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "name" .Release.Name) | toJson }}
{{- if not .Values.certificates.issuerRef }}
---
# A lasting CA between the two, so that a renewed certificate needs no new caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ .Release.Name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}-ca
  namespace: {{ .Release.Namespace }}
spec:
  isCA: true
  commonName: {{ .Release.Name }}-ca
  secretName: {{ .Release.Name }}-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ .Release.Name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Release.Name }}-root
  namespace: {{ .Release.Namespace }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
