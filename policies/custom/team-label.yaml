# Each autoscaler says whose it is, so that `--group-by label:team` has no gaps.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
extends: recommended
customRules:
  - id: team-label
    severity: warning
    require: >-
      "team" in autoscaler.labels || "team" in workload.labels || "team" in namespaceObject.labels
    message: nothing says which team owns this autoscaler
    help: put a team label on it, on its workload or on its namespace
    at: labels
