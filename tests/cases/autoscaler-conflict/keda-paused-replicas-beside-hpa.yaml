# With paused-replicas, KEDA goes on writing that count.
# expect: autoscaler-conflict
# forbid: *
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
        image: app:1
        readinessProbe:
          tcpSocket: {port: 8080}
        resources:
          requests: {cpu: 500m, memory: 256Mi}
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
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: api
  namespace: shop
  annotations: {autoscaling.keda.sh/paused: 'false', autoscaling.keda.sh/paused-replicas: '2'}
spec:
  scaleTargetRef: {name: api}
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
  - type: cpu
    metricType: Utilization
    metadata: {value: '60'}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 300}
