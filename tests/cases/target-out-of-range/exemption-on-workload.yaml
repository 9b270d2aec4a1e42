# Either half of the pair may carry the exemption.
# expect:
# exempted: target-out-of-range scale-down-stabilization-short
# forbid: target-out-of-range
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/ignore: "target-out-of-range , scale-down-stabilization-short"
    scaleguard.dev/ignore-reason: "load test"
    scaleguard.dev/ignore-until: "2999-01-31T12:00:00+02:00"
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 5}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
