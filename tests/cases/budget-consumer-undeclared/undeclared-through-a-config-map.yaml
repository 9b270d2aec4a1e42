# expect: budget-consumer-undeclared
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
  unit: connections
  match: {hosts: ["orders-rw.db", "orders-rw.db.svc*"], secrets: [orders-app]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data:
  DB_HOST: "orders-rw.db"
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
          envFrom:
            - configMapRef: {name: settings}
