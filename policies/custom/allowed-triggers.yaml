# Only the KEDA triggers that the platform supports. An HPA has no triggers, and so passes.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
extends: recommended
customRules:
  - id: allowed-triggers
    severity: error
    require: autoscaler.triggers.all(t, t.type in ["cpu", "memory", "cron", "kafka", "prometheus"])
    message: this trigger is not supported here
    help: use cpu, memory, cron, kafka or prometheus
    at: triggers
