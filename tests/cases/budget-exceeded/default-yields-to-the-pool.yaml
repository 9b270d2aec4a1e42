# expect: budget-exceeded
# says: 120; lower its pool to 25
# points: DB_POOL
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 100
  match: {hosts: [orders.db, cache.db]}
  defaultPerReplica: 10
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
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
          env:
            - {name: DB_HOST, value: "orders.db"}
            - {name: DB_POOL, value: "30"}
