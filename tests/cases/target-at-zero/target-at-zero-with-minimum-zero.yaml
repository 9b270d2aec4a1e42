# The controller wakes only a workload that it took to 0 itself.
# expect: target-at-zero
# says: never wakes
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - name: app
        image: registry.example/app:1
        resources: {requests: {cpu: 500m}}
        readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 0
  maxReplicas: 6
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
  metrics:
  - type: External
    external: {metric: {name: queue_length}, target: {type: AverageValue, averageValue: "10"}}
