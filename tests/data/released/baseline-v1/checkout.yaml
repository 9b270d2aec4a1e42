apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata:
  name: orders-db
spec:
  capacity: 120
  unit: connections
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-api
  namespace: shop
  annotations:
    scaleguard.dev/warm-up: 90s
spec:
  selector:
    matchLabels: {app: checkout-api}
  template:
    metadata:
      labels: {app: checkout-api}
    spec:
      containers:
        - name: app
          image: registry.example/checkout-api:1.4.2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
          startupProbe:
            httpGet: {path: /ready, port: 8080}
            failureThreshold: 12
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout-api
  namespace: shop
  annotations:
    scaleguard.dev/uses: orders-db=20
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout-api}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 30
      policies:
        - {type: Pods, value: 1, periodSeconds: 90}
