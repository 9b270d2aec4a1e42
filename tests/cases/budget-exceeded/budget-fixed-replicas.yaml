# With no autoscaler, spec.replicas counts.
# expect: budget-exceeded
# says: 140
# points: replicas: 7
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop, annotations: {scaleguard.dev/uses: db=20}}
spec:
  replicas: 7
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
