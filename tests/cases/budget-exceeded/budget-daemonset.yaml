# No manifest says how many nodes there are.
# expect:
# unchecked: budget-exceeded
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 5
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: api, namespace: shop, annotations: {scaleguard.dev/uses: db=10}}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
