# The three core checks that need only one object. The other two compare an HPA with its workload or its rivals.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: workloads}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]
  validations:
    # It cannot tell whether an HPA scales this workload, so it asks that of all.
    - message: cpu-request-missing
      expression: >-
        object.spec.template.spec.containers.all(c, c.?resources.?requests.?cpu.hasValue() || c.?resources.?limits.?cpu.hasValue())
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: autoscalers}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE, UPDATE], apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}]
  validations:
    - message: scale-down-stabilization-short
      expression: object.spec.?behavior.?scaleDown.?stabilizationWindowSeconds.orValue(300) >= 60
    - message: budget-exceeded
      expression: object.spec.maxReplicas <= int(object.metadata.?annotations[?"scaleguard.dev/max-replicas"].orValue("1000000"))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: workloads}
spec:
  policyName: workloads
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: built-in}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: autoscalers}
spec:
  policyName: autoscalers
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: built-in}}}
