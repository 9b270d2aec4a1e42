# expect:
# forbid: keda-invalid
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 2
  maxReplicaCount: 6
  advanced: {scalingModifiers: {formula: "a + 1", target: "1"}}
  triggers:
    - type: prometheus
      name: ${NAME}
      metadata: {serverAddress: "http://prometheus.monitoring", query: "sum(queue_length)", threshold: "10"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]
