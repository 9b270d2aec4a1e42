# A status in a file is not the present one.
# expect:
# forbid: autoscaler-failing
# unchecked: autoscaler-failing
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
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
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Pods
    pods:
      metric: {name: http_requests}
      target: {type: AverageValue, averageValue: '20'}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
status:
  conditions:
  - {type: ScalingActive, status: 'False', reason: FailedGetPodsMetric}
