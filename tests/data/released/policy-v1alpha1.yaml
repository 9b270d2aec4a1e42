apiVersion: scaleguard.dev/v1alpha1
kind: Policy
mode: enforce
cluster:
  tolerance: 0.2
  defaultWindowSeconds: 30
  requestsInjected: false
rules:
  scale-down-stabilization-short: {minSeconds: 120, exemptable: false}
  scale-down-stabilization-unset: {severity: off}
  target-out-of-range: {severity: error, min: 30, max: 80}
  usage-above-target: {severity: error, minHistory: 24h, maxAge: 336h}
overrides:
  - match: {namespaces: ["preview-*"]}
    mode: warn
  - match:
      namespaceSelector:
        matchLabels: {tier: batch}
        matchExpressions: [{key: team, operator: In, values: [data]}]
    rules:
      scale-down-stabilization-short: {minSeconds: 0}
    cluster: {requestsInjected: true}
  - match: {users: ["dana"], groups: [on-call]}
    mode: audit
clusters:
  prod: ["apps/*/overlays/prod", "Application/prod-*"]
gitOps:
  fieldManagers: [deployer]
  workloadEdits: warn
