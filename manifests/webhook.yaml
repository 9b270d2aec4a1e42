apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: scaleguard
webhooks:
  - name: validate.scaleguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      # Add a caBundle that signs the server's certificate.
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, scaleguard]}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}
      - {operations: [CREATE, UPDATE], apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets]}
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps.openshift.io], apiVersions: [v1], resources: [deploymentconfigs]}
