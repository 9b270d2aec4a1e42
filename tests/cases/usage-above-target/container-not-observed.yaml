# Pod-wide usage cannot stand in for one container.
# expect:
# forbid: *
# unchecked: usage-above-target usage-exceeds-max usage-far-below-target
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
