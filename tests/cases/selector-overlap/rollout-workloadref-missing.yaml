# With no template, requests cannot be judged.
# expect:
# forbid: selector-overlap warm-up-unguarded
# unchecked: cpu-request-missing
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: api, namespace: shop}
spec:
  selector:
    matchLabels: {app: api}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  strategy:
    canary: {}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
