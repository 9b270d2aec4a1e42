# The pod is at 18%, but the container that the metric names is at 80%.
# expect: usage-above-target
# forbid: *
# says: 80m; 100m; 134m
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
        resources: {requests: {cpu: 100m}}
        readinessProbe: {httpGet: {path: /ready, port: 8080}}
      - name: log
        image: registry.example/log:1
        resources: {requests: {cpu: 400m}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 12
  metrics:
  - type: ContainerResource
    containerResource:
      container: app
      name: cpu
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
  cpu:
    perPod: {p5: 90m, p50: 90m, p95: 90m, p99: 90m}
    total: {p5: 360m, p50: 360m, p95: 360m, p99: 360m}
    containers:
    - name: app
      perPod: {p5: 80m, p50: 80m, p95: 80m, p99: 80m}
      total: {p5: 320m, p50: 320m, p95: 320m, p99: 320m}
    - name: log
      perPod: {p5: 10m, p50: 10m, p95: 10m, p99: 10m}
      total: {p5: 40m, p50: 40m, p95: 40m, p99: 40m}
