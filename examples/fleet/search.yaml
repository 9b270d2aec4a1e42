apiVersion: v1
kind: Namespace
metadata:
  name: search
  labels: {team: search}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
  namespace: search
spec:
  selector: {matchLabels: {app: indexer}}
  template:
    metadata: {labels: {app: indexer}}
    spec:
      containers:
        - name: app
          image: registry.example/indexer:1
          resources: {requests: {cpu: 500m}}
          readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: indexer
  namespace: search
  annotations:
    scaleguard.dev/ignore: scale-down-stabilization-short
    scaleguard.dev/ignore-reason: batches are short, and pods start at once
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: indexer}
  minReplicas: 2
  maxReplicas: 6
  behavior:
    scaleDown: {stabilizationWindowSeconds: 0}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: query
  namespace: search
spec:
  selector: {matchLabels: {app: query}}
  template:
    metadata: {labels: {app: query}}
    spec:
      containers:
        - name: app
          image: registry.example/query:1
          resources: {}
          readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata:
  name: query
  namespace: search
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: query}
  minReplicas: 2
  maxReplicas: 10
