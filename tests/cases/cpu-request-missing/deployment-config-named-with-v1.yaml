# OpenShift finds it, so its missing request is found too.
# expect: cpu-request-missing
# forbid: target-ref-invalid target-not-found
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: api, namespace: shop}
spec:
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: app, image: registry.example/app:1, resources: {}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: v1, kind: DeploymentConfig, name: api}
  maxReplicas: 5
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
