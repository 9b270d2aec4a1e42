{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
    {{- with .Values.monitoring.dashboardLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  scaleguard.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
