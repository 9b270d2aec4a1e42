# The budget's other consumer is still reported.
# expect: budget-exceeded
# exempted: budget-exceeded
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 100
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop, annotations: {scaleguard.dev/uses: db=10}}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/ignore: budget-exceeded
    scaleguard.dev/ignore-reason: "load test"
    scaleguard.dev/ignore-until: "2999-01-31"
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop, annotations: {scaleguard.dev/uses: db=10}}
spec:
  replicas: 5
  selector: {matchLabels: {app: reports}}
  template:
    metadata: {labels: {app: reports}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
