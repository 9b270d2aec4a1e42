# No policy names the sidecar, and a VPA leaves it alone anyway.
# expect:
# forbid: vpa-conflict vpa-unbounded
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - {name: app, image: registry.example/app:1, resources: {requests: {cpu: 300m}}}
      initContainers:
      - {name: logs, image: registry.example/logs:1, restartPolicy: Always, resources: {requests: {cpu: 20m}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  maxReplicas: 5
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  resourcePolicy:
    containerPolicies:
    - {containerName: app, controlledResources: [memory], maxAllowed: {memory: 1Gi}}
