apiVersion: v1
kind: Service
metadata:
  {{- include "scaleguard.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "scaleguard.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: health, port: 8080, targetPort: health}
