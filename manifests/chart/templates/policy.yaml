apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    apiVersion: scaleguard.dev/v1alpha1
    kind: Policy
    mode: {{ .Values.mode }}
    {{- with .Values.policy }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.baseline }}
  baseline.json: {{ quote . }}
  {{- end }}
