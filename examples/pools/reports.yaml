apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
        - name: app
          image: reports:1.0
          env:
            - {name: DATABASE_URL, value: "postgres://reports@orders-db.shop.svc:5432/orders"}
            - {name: DB_POOL_SIZE, value: "5"}
