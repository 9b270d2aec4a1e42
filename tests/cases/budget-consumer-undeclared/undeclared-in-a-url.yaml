# expect: budget-consumer-undeclared
# omits: hunter2
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
  unit: connections
  match: {hosts: ["orders-rw.db", "orders-rw.db.svc*"], secrets: [orders-app]}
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
          env:
            - {name: DATABASE_URL, value: "postgres://app:hunter2@orders-rw.db.svc.cluster.local:5432/orders"}
