# 400Mi of 500Mi read as 80%.
# expect: usage-above-target memory-never-scales-down
# forbid: *
# says: 400Mi; 500Mi; 80; does not lower; drop the memory metric
# omits: maxReplicas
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
        resources: {requests: {cpu: 100m, memory: 500Mi}}
        readinessProbe: {httpGet: {path: /ready, port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 12
  metrics:
  - type: Resource
    resource:
      name: memory
      target: {type: Utilization, averageUtilization: 60}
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
  memory:
    perPod: {p5: 400Mi, p50: 400Mi, p95: 400Mi, p99: 400Mi}
    total: {p5: 1600Mi, p50: 1600Mi, p95: 1600Mi, p99: 1600Mi}
