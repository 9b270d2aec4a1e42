# In floating point, 100 times 1.15 is less than 115.
# expect:
# forbid: budget-exceeded budget-consumer-undeclared
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 100
  overcommit: 1.15
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations: {scaleguard.dev/uses: "db=5"}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: api:1
          resources: {requests: {cpu: 500m}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 1
  maxReplicas: 12
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations: {scaleguard.dev/uses: "db=5"}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: web:1
          resources: {requests: {cpu: 500m}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 11
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
