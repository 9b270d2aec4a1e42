# The proxy's unknown request may bring the pod under the target, so even strict only warns.
# expect: usage-above-target
# severity: warning
# says: 80m; 100m
# flags: --policy strict
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api, sidecar.istio.io/inject: "true"}
    spec:
      containers:
      - name: app
        image: registry.example/app:1
        resources: {requests: {cpu: 100m}}
        readinessProbe: {httpGet: {path: /ready, port: 8080}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
  annotations: {scaleguard.dev/max-replicas: "12"}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 12
  metrics:
  - type: Resource
    resource:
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
    perPod: {p5: 120m, p50: 120m, p95: 120m, p99: 120m}
    total: {p5: 480m, p50: 480m, p95: 480m, p99: 480m}
    containers:
    - name: app
      perPod: {p5: 80m, p50: 80m, p95: 80m, p99: 80m}
      total: {p5: 320m, p50: 320m, p95: 320m, p99: 320m}
    - name: istio-proxy
      perPod: {p5: 40m, p50: 40m, p95: 40m, p99: 40m}
      total: {p5: 160m, p50: 160m, p95: 160m, p99: 160m}
