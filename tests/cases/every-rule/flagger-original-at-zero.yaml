# As exported between releases: the original rests, and its ScaledObject is paused.
# expect:
# forbid: *
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: api, namespace: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  autoscalerRef: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: api}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop, uid: u-2, resourceVersion: '7', creationTimestamp: '2026-01-01T00:00:00Z'}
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
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: api
  namespace: shop
  annotations: {autoscaling.keda.sh/paused-replicas: '0'}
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api-primary
  namespace: shop
  ownerReferences:
  - {apiVersion: flagger.app/v1beta1, kind: Canary, name: api, uid: u-1, controller: true}
spec:
  selector:
    matchLabels: {app: api-primary}
  template:
    metadata:
      labels: {app: api-primary}
    spec:
      containers:
      - name: app
        image: app:1
        readinessProbe:
          tcpSocket: {port: 8080}
        resources:
          requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: api-primary
  namespace: shop
  ownerReferences:
  - {apiVersion: flagger.app/v1beta1, kind: Canary, name: api, uid: u-1, controller: true}
spec:
  scaleTargetRef: {name: api-primary}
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
