# A budget belongs to no namespace, so the right to view a namespace does not reach it without a binding of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-budget-reader
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {verbs: [get, list, watch], apiGroups: [scaleguard.dev], resources: [downstreambudgets]}
---
# All that `scaleguard audit -A`, `budgets` and `exemptions` read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-auditor
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
rules:
  {{- include "scaleguard.readRules" . | nindent 2 }}
  {{- if .Values.readConfigMaps }}
  - {verbs: [list], apiGroups: [""], resources: [configmaps]}
  {{- end }}
  # To find a database's limit.
  - {verbs: [list], apiGroups: [""], resources: [services]}
  - {verbs: [list], apiGroups: [postgresql.cnpg.io], resources: [clusters, poolers]}
  - {verbs: [list], apiGroups: [acid.zalan.do], resources: [postgresqls]}
  - {verbs: [list], apiGroups: [postgres-operator.crunchydata.com], resources: [postgresclusters]}
  # To find and read the installed policy.
  - {verbs: [list], apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations]}
  - {verbs: [get], apiGroups: [""], resources: [configmaps], resourceNames: [{{ .Release.Name }}]}
{{- range $role, $subjects := dict "budget-reader" (.Values.roles).budgetReaders "auditor" (.Values.roles).auditors }}
{{- if $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels:
    {{- include "scaleguard.selector" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-{{ $role }}}
subjects:
  {{- toYaml $subjects | nindent 2 }}
{{- end }}
{{- end }}
{{- with (.Values.roles).policyReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-policy-reader
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "scaleguard.selector" $ | nindent 4 }}
rules:
  - {verbs: [get], apiGroups: [""], resources: [configmaps], resourceNames: [{{ $.Release.Name }}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.Release.Name }}-policy-reader
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "scaleguard.selector" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Release.Name }}-policy-reader}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
