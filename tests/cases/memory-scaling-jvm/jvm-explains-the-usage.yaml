# The JVM is why its memory stays high and flat, so the rules that read the usage have nothing to add.
# expect: memory-scaling-jvm
# forbid: *
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: app
        image: registry.example/app:1
        command: [java, -jar, app.jar]
        resources:
          requests: {cpu: 500m, memory: 1Gi}
        readinessProbe:
          tcpSocket: {port: 8080}
        startupProbe:
          tcpSocket: {port: 8080}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: memory
      target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
---
apiVersion: scaleguard.dev/v1alpha1
kind: WorkloadUsage
metadata: {name: api, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  from: '2026-12-01T00:00:00Z'
  to: '2026-12-08T00:00:00Z'
  samples: 2016
  memory:
    perPod: {p5: 765Mi, p50: 768Mi, p95: 772Mi, p99: 775Mi}
    total: {p5: 7650Mi, p50: 7680Mi, p95: 7720Mi, p99: 7750Mi}
