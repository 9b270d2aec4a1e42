# 600m at 60m a pod need 10 replicas.
# expect: usage-exceeds-max
# forbid: *
# says: 600m; 10; 100m
# points: maxReplicas
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: app
        image: registry.example/app:1
        resources: {requests: {cpu: 500m}}
        readinessProbe: {httpGet: {path: /ready, port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: AverageValue, averageValue: 60m}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
---
apiVersion: scaleguard.dev/v1alpha1
kind: WorkloadUsage
metadata: {name: api, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  from: "2026-12-01T00:00:00Z"
  to: "2026-12-08T00:00:00Z"
  samples: 2016
  cpu:
    perPod: {p5: 40m, p50: 55m, p95: 60m, p99: 60m}
    total: {p5: 80m, p50: 220m, p95: 480m, p99: 600m}
