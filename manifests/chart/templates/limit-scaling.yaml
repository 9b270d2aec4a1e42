{{- if .Values.webhook.limitScaling }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "scaleguard.configurationMetadata" . | nindent 2 }}
webhooks:
  # Every autoscaler waits for this one, so it gives up soon and then lets the write through, whatever webhook.failurePolicy says.
  - name: limit.scaleguard.dev
    {{- include "scaleguard.route" (dict "Values" .Values "Release" .Release "path" "/mutate" "seconds" (min 2 .Values.webhook.timeoutSeconds)) | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      # A Scale omits a count of 0.
      - name: scales-up
        expression: >-
          has(object.spec) && has(object.spec.replicas) &&
          (!has(oldObject.spec) || !has(oldObject.spec.replicas) || object.spec.replicas > oldObject.spec.replicas)
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale, statefulsets/scale]}
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers/scale]}
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts/scale]}
      - {operations: [UPDATE], apiGroups: [apps.openshift.io], apiVersions: [v1], resources: [deploymentconfigs/scale]}
{{- end }}
