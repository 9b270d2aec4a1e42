# A large container may not have many replicas, except in batch workloads.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
extends: recommended
customRules:
  - id: cpu-ceiling
    severity: error
    # CEL multiplies only numbers of one type, and an amount of CPU is a double.
    require: >-
      workload.containers.all(c, !has(c.requests.cpu)
        || c.requests.cpu * double(autoscaler.maxReplicas) <= quantity("64"))
    message: at the maximum, one container requests more than 64 cores in all
    help: lower the maximum or the request
    at: maxReplicas
overrides:
  - match:
      objectSelector: {matchLabels: {tier: batch}}
    rules:
      cpu-ceiling: {severity: warning}
