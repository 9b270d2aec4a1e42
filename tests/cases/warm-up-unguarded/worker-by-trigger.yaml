# A trigger on a queue shows a worker.
# expect:
# forbid: warm-up-unguarded
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - name: app
        image: registry.example/app:1
        resources: {requests: {cpu: 500m}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {name: api}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
  - type: cpu
    metricType: Utilization
    metadata: {value: "70"}
  - type: redis
    metadata: {address: "queue.example.com:6379", listName: mail, listLength: "10"}
