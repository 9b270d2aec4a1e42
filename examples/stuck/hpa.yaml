apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 10
  maxReplicas: 100
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 85}
status:
  currentReplicas: 10
  desiredReplicas: 10
  lastScaleTime: "2026-03-02T09:12:00Z"
  currentMetrics:
    - type: Resource
      resource:
        name: cpu
        current: {averageUtilization: 188, averageValue: 943m}
  conditions:
    - {type: AbleToScale, status: "True", reason: ReadyForNewScale, message: recommended size matches current size}
    - {type: ScalingActive, status: "True", reason: ValidMetricFound, message: the HPA was able to successfully calculate a replica count}
    - {type: ScalingLimited, status: "True", reason: TooFewReplicas, message: the desired replica count is less than the minimum replica count}
