# Every value is the largest or smallest allowed.
# expect:
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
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
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 3600
      selectPolicy: Min
      policies: [{type: Percent, value: 1, periodSeconds: 1800}]
    scaleUp:
      stabilizationWindowSeconds: 0
      policies: [{type: Percent, value: 900, periodSeconds: 1}]
