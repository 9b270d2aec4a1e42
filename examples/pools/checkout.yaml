apiVersion: v1
kind: ConfigMap
metadata: {name: checkout, namespace: shop}
data:
  DB_HOST: orders-db
  DB_POOL_SIZE: "20"
---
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
          envFrom:
            - configMapRef: {name: checkout}
          resources:
            requests: {cpu: 500m}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: checkout, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 2
  maxReplicas: 3
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
