# expect:
# forbid: keda-invalid
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: worker}
spec:
  jobTargetRef:
    template:
      spec:
        containers: [{name: app, image: registry.example/app:1}]
  successfulJobsHistoryLimit: ${KEPT}
  failedJobsHistoryLimit: ${KEPT}
  scalingStrategy:
    strategy: ${STRATEGY}
  rollout:
    strategy: ${ROLLOUT}
  triggers:
    - type: prometheus
      metadata: {serverAddress: "http://prometheus.monitoring", query: "sum(queue_length)", threshold: "10"}
