{{- define "scaleguard.selector" -}}
app.kubernetes.io/name: scaleguard
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* The metadata of a namespaced object that bears the release's name. */}}
{{- define "scaleguard.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "scaleguard.selector" . | nindent 2 }}
{{- end }}

{{- define "scaleguard.host" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* One name for each source: they differ in type, which a Secret cannot change. */}}
{{- define "scaleguard.secret" -}}
{{- if eq .Values.certificates.source "secret" -}}
{{ required "certificates.secretName is needed when certificates.source is secret" .Values.certificates.secretName }}
{{- else if eq .Values.certificates.source "cert-manager" -}}
{{ .Release.Name }}-issued-tls
{{- else -}}
{{ .Release.Name }}-tls
{{- end }}
{{- end }}

{{- define "scaleguard.configurationMetadata" -}}
name: {{ .Release.Name }}
labels:
  {{- include "scaleguard.selector" . | nindent 2 }}
annotations:
  # Without this, AKS edits each namespaceSelector, and the next `helm upgrade` conflicts with that.
  admissions.enforcer/disabled: "true"
{{- if eq .Values.certificates.source "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}
{{- end }}

{{/* What all validating entries share. */}}
{{- define "scaleguard.webhook" -}}
{{ include "scaleguard.route" (dict "Values" .Values "Release" .Release "path" "/validate" "seconds" .Values.webhook.timeoutSeconds) }}
{{- end }}

{{- define "scaleguard.route" -}}
admissionReviewVersions: [v1]
timeoutSeconds: {{ .seconds }}
clientConfig:
  service: {namespace: {{ .Release.Namespace }}, name: {{ .Release.Name }}, path: {{ .path }}}
  {{- if eq .Values.certificates.source "secret" }}
  caBundle: {{ required "certificates.caBundle is needed when certificates.source is secret" .Values.certificates.caBundle | b64enc }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append .Values.webhook.excludedNamespaces .Release.Namespace | uniq | toJson }}
{{- end }}

{{/* What both the webhook and an auditor read. */}}
{{- define "scaleguard.readRules" -}}
- {verbs: [get, list, watch], apiGroups: [""], resources: [limitranges, namespaces, nodes, persistentvolumeclaims, replicationcontrollers, resourcequotas, services]}
- {verbs: [get, list, watch], apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
- {verbs: [get, list, watch], apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
- {verbs: [get, list, watch], apiGroups: [batch], resources: [cronjobs, jobs]}
- {verbs: [get, list, watch], apiGroups: [keda.sh], resources: [clustertriggerauthentications, scaledjobs, scaledobjects, triggerauthentications]}
- {verbs: [get, list, watch], apiGroups: [datadoghq.com], resources: [datadogmetrics]}
- {verbs: [get, list, watch], apiGroups: [http.keda.sh], resources: [httpscaledobjects]}
- {verbs: [get, list, watch], apiGroups: [argoproj.io], resources: [rollouts]}
- {verbs: [get, list, watch], apiGroups: [apps.openshift.io], resources: [deploymentconfigs]}
- {verbs: [get, list, watch], apiGroups: [scaleguard.dev], resources: [downstreambudgets, workloadusages]}
- {verbs: [get, list, watch], apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers]}
- {verbs: [get, list, watch], apiGroups: [flagger.app], resources: [canaries]}
- {verbs: [get, list, watch], apiGroups: [kafka.strimzi.io], resources: [kafkatopics]}
- {verbs: [get, list, watch], apiGroups: [policy], resources: [poddisruptionbudgets]}
- {verbs: [get, list, watch], apiGroups: [apiregistration.k8s.io], resources: [apiservices]}
# Signs that nodes can be added.
- {verbs: [get, list, watch], apiGroups: [karpenter.sh], resources: [nodepools]}
- {verbs: [get, list, watch], apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status]}
{{- end }}
