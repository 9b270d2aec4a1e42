# expect:
# forbid: *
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
            - {name: DB_HOST, value: "pg"}
            - {name: DB_POOL_SIZE, value: "30"}
