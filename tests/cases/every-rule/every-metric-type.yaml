# Pods, Object and External metrics are valid and need no request.
# expect:
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template: {metadata: {labels: {app: api}}, spec: {containers: [{name: app, image: "app:1"}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Pods
    pods:
      metric: {name: rps, selector: {matchLabels: {verb: GET}}}
      target: {type: AverageValue, averageValue: "1k"}
  - type: Object
    object:
      describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
      metric: {name: rps}
      target: {type: Value, value: 2000}
  - {type: External, external: {metric: {name: lag}, target: {type: Value, value: "1.5"}}}
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
