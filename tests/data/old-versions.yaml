# Each way of writing a metric and a behavior in the API versions before autoscaling/v2.
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata:
  name: every-metric
  annotations:
    team: "payments"
    autoscaling.alpha.kubernetes.io/behavior: '{"ScaleDown":{"StabilizationWindowSeconds":120,"SelectPolicy":"Max","Policies":[{"Type":"Pods","Value":2,"PeriodSeconds":30}]},"ScaleUp":null}'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  maxReplicas: 9
  metrics:
    - type: Resource
      resource:
        name: cpu
        targetAverageUtilization: 60 # from the load test
    - type: ContainerResource
      containerResource: {name: memory, container: app, targetAverageValue: "512Mi"}
    - type: Pods
      pods:
        metricName: 'requests'  # a rate
        selector:
          # only reads
          matchLabels:
            verb: GET
        targetAverageValue: 1k
    - type: Object
      object:
        target:
          apiVersion: networking.k8s.io/v1
          kind: Ingress
          name: main
        metricName: hits
        targetValue: 10k
    - type: Object
      object:
        target: {apiVersion: v1, kind: Service, name: main}
        metricName: sessions
        targetValue: "1"
        averageValue: "30"
    - type: External
      external:
        metricName: wait
        metricSelector: {matchLabels: {queue: jobs}}
        targetValue: "5"
    - type: External
      external:
        metricName: backlog
        targetAverageValue: "30"
---
apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata: {name: nested}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: b}
  maxReplicas: 9
  behavior:
    scaleUp:
      selectPolicy: Min
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: first}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: c}
  maxReplicas: 9
  targetCPUUtilizationPercentage: 70 # agreed
