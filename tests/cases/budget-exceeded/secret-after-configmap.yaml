# A Secret imported after the ConfigMap does not hide the visible 50: 6 x 50 is 300.
# expect: budget-exceeded
# says: 300
# unchecked: budget-exceeded
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec: {capacity: 120, unit: connections}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: defaults, namespace: shop}
data: {POOL: '50'}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  annotations: {scaleguard.dev/uses: db=env.POOL}
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: app
        image: registry.example/app:1.4.2
        resources:
          requests: {cpu: 500m, memory: 256Mi}
        ports:
        - {containerPort: 8080}
        readinessProbe:
          tcpSocket: {port: 8080}
        startupProbe:
          tcpSocket: {port: 8080}
        envFrom:
        - configMapRef: {name: defaults}
        - secretRef: {name: passwords}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
