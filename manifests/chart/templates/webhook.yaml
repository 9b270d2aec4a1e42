apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "scaleguard.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: validate.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}
      - {operations: [CREATE, UPDATE], apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects, scaledjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: [http.keda.sh], apiVersions: [v1alpha1], resources: [httpscaledobjects]}
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling.k8s.io], apiVersions: [v1], resources: [verticalpodautoscalers]}
      - {operations: [CREATE, UPDATE], apiGroups: [flagger.app], apiVersions: [v1beta1], resources: [canaries]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets]}
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps.openshift.io], apiVersions: [v1], resources: [deploymentconfigs]}
  # These are never denied, so they never wait on a webhook that is down.
  - name: advise.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [resourcequotas]}
      - {operations: [CREATE, UPDATE], apiGroups: [scaleguard.dev], apiVersions: [v1alpha1], resources: [downstreambudgets]}
      # So that an object's tolerated errors stay tolerated if it is created again, and an autoscaler's claim stays counted.
      - {operations: [DELETE], apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}
      - {operations: [DELETE], apiGroups: [keda.sh], apiVersions: [v1alpha1], resources: [scaledobjects, scaledjobs]}
      - {operations: [DELETE], apiGroups: [http.keda.sh], apiVersions: [v1alpha1], resources: [httpscaledobjects]}
      - {operations: [DELETE], apiGroups: [autoscaling.k8s.io], apiVersions: [v1], resources: [verticalpodautoscalers]}
      - {operations: [DELETE], apiGroups: [flagger.app], apiVersions: [v1beta1], resources: [canaries]}
      - {operations: [DELETE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets]}
      - {operations: [DELETE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs]}
      - {operations: [DELETE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [DELETE], apiGroups: [apps.openshift.io], apiVersions: [v1], resources: [deploymentconfigs]}
  # Creating Jobs is how CronJobs and KEDA scale, so these too are admitted if no replica answers.
  - name: jobs.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: has-a-claim
        expression: >-
          (has(object.metadata.annotations) && "scaleguard.dev/uses" in object.metadata.annotations) ||
          (oldObject != null && has(oldObject.metadata.annotations) && "scaleguard.dev/uses" in oldObject.metadata.annotations)
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  {{- if .Values.readConfigMaps }}
  # Everything in a cluster writes ConfigMaps, so these are admitted if no replica answers, whatever webhook.failurePolicy says.
  - name: configmaps.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: changes-data
        expression: >-
          oldObject == null ? has(object.data) :
          (has(object.data) != has(oldObject.data) || (has(object.data) && object.data != oldObject.data))
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
  {{- end }}
  {{- if .Values.webhook.scale.enabled }}
  # The same goes for scaling by hand.
  - name: scale.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.startsWith("system:serviceaccount:kube-system:") &&
          !(request.userInfo.username in {{ toJson .Values.webhook.scale.ignoredUsers }})
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale, statefulsets/scale]}
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts/scale]}
  {{- end }}
  {{- if .Values.webhook.helmReleases }}
  # Helm creates this Secret before it touches anything, and updates it if the release fails.
  # If no replica answers, the release is checked write by write.
  - name: release.scaleguard.dev
    {{- include "scaleguard.webhook" . | nindent 4 }}
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    objectSelector:
      matchLabels: {owner: helm}
      matchExpressions:
        - {key: status, operator: In, values: [pending-install, pending-upgrade, pending-rollback]}
    matchConditions:
      - name: a-helm-release
        expression: has(object.type) && object.type == "helm.sh/release.v1"
      - name: begins-or-fails
        expression: request.operation == "CREATE" || object.metadata.labels.status == "failed"
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
  {{- end }}
