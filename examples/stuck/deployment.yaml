apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  uid: 5b0c1d52-7a43-4c0e-9d55-2f6a8e1b3c70
  resourceVersion: "48211"
spec:
  replicas: 10
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: registry.example/api:1
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
          startupProbe:
            httpGet: {path: /warm, port: 8080}
            failureThreshold: 18
status:
  replicas: 10
