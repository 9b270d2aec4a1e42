# expect: budget-exceeded
# says: 130
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
  unit: connections
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/uses: "db=10"
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: api:1
---
apiVersion: http.keda.sh/v1alpha1
kind: HTTPScaledObject
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {name: api, service: api, port: 80}
  replicas: {min: 0, max: 13}
