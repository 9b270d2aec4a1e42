# A native sidecar can be the measured container.
# expect:
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: app, image: "app:1"}]
      initContainers:
      - {name: proxy, image: "proxy:1", resources: {requests: {cpu: 500m}}, restartPolicy: Always}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: ContainerResource
    containerResource:
      name: cpu
      container: proxy
      target: {type: Utilization, averageUtilization: 60}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
