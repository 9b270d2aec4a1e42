# With no max-scale, the maximum is the largest int32.
# expect:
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
      - name: queue-proxy
        image: app:1
        readinessProbe:
          tcpSocket: {port: 8080}
        resources:
          requests: {cpu: 25m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
  ownerReferences:
  - {apiVersion: autoscaling.internal.knative.dev/v1alpha1, kind: PodAutoscaler, name: api-00001, uid: u-1, controller: true}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 1
  maxReplicas: 2147483647
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
