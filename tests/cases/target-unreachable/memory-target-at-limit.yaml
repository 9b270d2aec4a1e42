# Memory has a ceiling too, but no recommended range.
# expect: target-unreachable
# forbid: target-out-of-range cpu-request-missing
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: app, image: "app:1", resources: {requests: {memory: 1Gi}, limits: {memory: 1024Mi}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - {type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 95}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
