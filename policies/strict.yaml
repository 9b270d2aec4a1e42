# Denies on each of the five promises, and adds nothing else.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
mode: enforce
rules:
  cpu-request-missing: {allWorkloads: true}
  target-out-of-range: {severity: error}
  usage-above-target: {severity: error}
  usage-exceeds-max: {severity: error}
  scale-down-stabilization-unset: {severity: error}
  budget-undeclared: {severity: error}
  budget-unknown: {severity: error}
