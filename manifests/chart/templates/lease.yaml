# The replicas create these if they are missing, as under Argo CD, which skips Leases. They are here so that an uninstall removes them.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ .Release.Name }}-journal
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
