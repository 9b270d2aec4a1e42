# Made here and filled by the replicas, so that they need no right to create one and an uninstall removes it.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
