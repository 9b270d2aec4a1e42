# Services that users wait for keep CPU in reserve, whether an HPA or KEDA scales them.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
extends: recommended
customRules:
  - id: cpu-headroom
    severity: error
    when: workload.name.matches("-(api|web)$")
    require: >-
      autoscaler.metrics.all(m, m.type != "Resource" || m.resource.name != "cpu"
        || m.resource.target.type != "Utilization" || m.resource.target.averageUtilization <= 70)
    message: the CPU target leaves too little room for a burst
    help: set it to 70% or less
    at: metrics
