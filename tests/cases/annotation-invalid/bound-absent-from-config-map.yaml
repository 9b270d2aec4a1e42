# expect: annotation-invalid
# says: POOL
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
  unit: connections
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data:
  OTHER: "1"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations:
    scaleguard.dev/uses: "db=env.POOL"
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
