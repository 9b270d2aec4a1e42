# The default policy, with the later rules that are certain as errors too. Start with this one.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
mode: enforce
rules:
  keda-invalid: {severity: error}
  target-at-zero: {severity: error}
exemptions:
  maxDurationForBudgets: 30d
