{{- $self := eq .Values.certificates.source "self" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
rules:
  {{- include "scaleguard.readRules" . | nindent 2 }}
  {{- if .Values.readConfigMaps }}
  # For claims that follow a variable from a ConfigMap.
  - {verbs: [get, list, watch], apiGroups: [""], resources: [configmaps]}
  {{- end }}
  # To recognise a rollback.
  - {verbs: [list], apiGroups: [apps], resources: [replicasets]}
  - {verbs: [list], apiGroups: [metrics.k8s.io], resources: [pods]}
  - {verbs: [patch], apiGroups: [scaleguard.dev], resources: [downstreambudgets/status]}
  - {verbs: [create], apiGroups: [""], resources: [events]}
  {{- if .Values.policyReports }}
  - {verbs: [list, create, patch, delete], apiGroups: [openreports.io], resources: [reports], resourceNames: [scaleguard]}
  - {verbs: [list, create, patch, delete], apiGroups: [wgpolicyk8s.io], resources: [policyreports], resourceNames: [scaleguard]}
  {{- end }}
  {{- if $self }}
  # To keep the caBundle right.
  - verbs: [get, patch]
    apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations{{ if .Values.webhook.limitScaling }}, mutatingwebhookconfigurations{{ end }}]
    resourceNames: [{{ .Release.Name }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
rules:
  # It creates these by server-side apply, for which `create` can be limited to a name.
  - {verbs: [get, create, patch], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name }}]}
  - {verbs: [get, list, watch, create, patch, update], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name }}-journal]}
  {{- if $self }}
  - {verbs: [get, create, patch], apiGroups: [""], resources: [secrets], resourceNames: [{{ include "scaleguard.secret" . }}]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
