# expect: budget-exceeded
# says: 90 in all; 80 to the share of reports-*
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 400
  overcommit: 3
  shares: [{namespaces: ["reports-*"], capacity: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: reports-eu
  annotations: {scaleguard.dev/uses: "db=10"}
spec:
  replicas: 5
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: api:1
          resources: {requests: {cpu: 500m}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: reports-us
  annotations: {scaleguard.dev/uses: "db=10"}
spec:
  replicas: 4
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: api:1
          resources: {requests: {cpu: 500m}}
