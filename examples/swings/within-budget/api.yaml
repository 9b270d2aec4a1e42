apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/warm-up: 90s
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: registry.example/api:1
          resources:
            requests: {cpu: 1, memory: 512Mi}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
          startupProbe:
            httpGet: {path: /warm, port: 8080}
            failureThreshold: 18
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/uses: orders-db=20
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
---
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata:
  name: orders-db
spec:
  capacity: 120
  unit: connections
