# A malformed declaration is a fault, not a pass.
# expect: annotation-invalid
# points: scaleguard.dev/uses
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop, annotations: {scaleguard.dev/uses: db}}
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
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
