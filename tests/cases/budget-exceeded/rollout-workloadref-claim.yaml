# A claim on the lender counts for the Rollout.
# expect: budget-exceeded
# forbid: *
# says: 60
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations: {scaleguard.dev/uses: db=10}
spec:
  replicas: 0
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: app
        image: app:1
        readinessProbe:
          tcpSocket: {port: 8080}
        resources:
          requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: api, namespace: shop}
spec:
  selector:
    matchLabels: {app: api}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  strategy:
    canary: {}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
---
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec: {capacity: 50}
