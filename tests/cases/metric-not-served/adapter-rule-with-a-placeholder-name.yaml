# expect:
# forbid: metric-not-served
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  maxReplicas: 6
  metrics:
    - {type: External, external: {metric: {name: jobs}, target: {type: AverageValue, averageValue: "2"}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: prometheus-adapter}
data:
  config.yaml: |
    externalRules:
      - seriesQuery: jobs_waiting
        name: {as: "${METRIC_NAME}"}
        metricsQuery: sum(<<.Series>>)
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
