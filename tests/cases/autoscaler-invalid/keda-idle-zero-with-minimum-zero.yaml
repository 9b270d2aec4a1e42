# KEDA compares the idle count with 1 here.
# expect:
# forbid: autoscaler-invalid
apiVersion: apps/v1
kind: Deployment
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
  scaleTargetRef: {name: api}
  idleReplicaCount: 0
  minReplicaCount: 0
  triggers:
  - {type: kafka, metadata: {topic: orders}}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
