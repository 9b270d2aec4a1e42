# expect: keda-invalid
# says: replace this trigger
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: worker}
spec:
  jobTargetRef:
    template:
      spec:
        containers: [{name: app, image: registry.example/app:1}]
  triggers:
    - {type: cpu, metadata: {value: "50"}}
    - type: prometheus
      metadata: {serverAddress: "http://prometheus.monitoring", query: "sum(queue_length)", threshold: "10"}
