# expect:
# forbid: budget-exceeded budget-consumer-undeclared
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 100
  match: {hosts: [orders.db, cache.db]}
  defaultPerReplica: 10
  consumers: [{namespace: shop, kind: Deployment, name: api, perReplica: 0}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  replicas: 11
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
