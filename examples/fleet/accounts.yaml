apiVersion: v1
kind: Namespace
metadata:
  name: accounts
  labels: {team: accounts}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoices
  namespace: accounts
  annotations: {scaleguard.dev/uses: orders-db=10}
spec:
  selector: {matchLabels: {app: invoices}}
  template:
    metadata: {labels: {app: invoices}}
    spec:
      containers:
        - name: app
          image: registry.example/invoices:1
          resources: {requests: {cpu: 500m}}
          readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: invoices
  namespace: accounts
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: invoices}
  minReplicas: 2
  maxReplicas: 4
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
