apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders-db, namespace: shop}
spec:
  serviceName: orders-db
  selector:
    matchLabels: {app: orders-db}
  template:
    metadata:
      labels: {app: orders-db}
    spec:
      containers:
        - name: postgres
          image: postgres:18
          args: [-c, max_connections=203]  # PostgreSQL keeps 3 for superusers.
          ports:
            - containerPort: 5432
---
apiVersion: v1
kind: Service
metadata: {name: orders-db, namespace: shop}
spec:
  selector: {app: orders-db}
  ports:
    - port: 5432
