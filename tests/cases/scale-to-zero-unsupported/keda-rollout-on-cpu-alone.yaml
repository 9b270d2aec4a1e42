# KEDA keeps one replica running.
# expect:
# forbid: scale-to-zero-unsupported
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: api, namespace: shop}
spec:
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: app, image: registry.example/app:1, resources: {requests: {cpu: 300m}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: api}
  triggers:
  - {type: cpu, metricType: Utilization, metadata: {value: "60"}}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
