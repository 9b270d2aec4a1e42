apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
  namespace: shop
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: app
          image: registry.example/mailer:1.4.2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mailer-queue
  namespace: shop
  annotations:
    scaleguard.dev/max-replicas: "10"
spec:
  scaleTargetRef: {name: mailer}
  minReplicaCount: 2
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 300
  triggers:
    - type: kafka
      metadata: {bootstrapServers: "kafka.streams:9092", consumerGroup: mailer, topic: receipts, lagThreshold: "50"}
