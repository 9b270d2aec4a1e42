# A schedule cannot flap.
# expect:
# forbid: *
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
        readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {name: api}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
  - type: cron
    metadata: {timezone: Europe/Paris, start: 0 7 * * *, end: 0 19 * * *, desiredReplicas: "4"}
