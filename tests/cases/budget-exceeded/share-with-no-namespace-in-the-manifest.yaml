# expect:
# unchecked: budget-exceeded
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 400
  shares: [{namespaces: ["reports-*"], capacity: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations: {scaleguard.dev/uses: "db=10"}
spec:
  replicas: 9
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: api:1
          resources: {requests: {cpu: 500m}}
