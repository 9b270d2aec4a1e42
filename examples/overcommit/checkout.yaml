apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: app
          image: checkout:1.0
          env:
            - {name: DB_HOST, value: orders-db}
            - {name: DB_POOL_SIZE, value: "10"}
          resources:
            requests: {cpu: 500m}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
  # The budget does not count a rollout's extra pods, so there are none.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: checkout, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
