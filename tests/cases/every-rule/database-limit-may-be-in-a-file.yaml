# expect:
# forbid: *
apiVersion: v1
kind: Service
metadata: {name: pg, namespace: shop}
spec: {selector: {app: pg}, ports: [{port: 5432}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pg
  namespace: shop
spec:
  replicas: 1
  selector: {matchLabels: {app: pg}}
  template:
    metadata: {labels: {app: pg}}
    spec:
      volumes: [{name: conf, secret: {secretName: pg}}]
      containers:
        - name: app
          image: postgres:17
          args: [-c, config_file=/etc/pg/postgresql.conf]
          volumeMounts: [{name: conf, mountPath: /etc/pg}]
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
            - {name: DB_HOST, value: "pg"}
            - {name: DB_POOL_SIZE, value: "30"}
