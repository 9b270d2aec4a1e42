---
# Source: scaleguard/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: scaleguard
      app.kubernetes.io/instance: scaleguard

---
# Source: scaleguard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
---
# Source: scaleguard/templates/certificates.yaml
# Empty: the replicas fill it.
apiVersion: v1
kind: Secret
metadata:
  name: scaleguard-tls
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
type: Opaque

---
# Source: scaleguard/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
data:
  policy.yaml: |
    apiVersion: scaleguard.dev/v1alpha1
    kind: Policy
    mode: warn

---
# Source: scaleguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
rules:
  - {verbs: [get, list, watch], apiGroups: [""], resources: [limitranges, namespaces, nodes, persistentvolumeclaims, replicationcontrollers, resourcequotas, services]}
  - {verbs: [get, list, watch], apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
  - {verbs: [get, list, watch], apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
  - {verbs: [get, list, watch], apiGroups: [batch], resources: [cronjobs, jobs]}
  - {verbs: [get, list, watch], apiGroups: [keda.sh], resources: [clustertriggerauthentications, scaledjobs, scaledobjects, triggerauthentications]}
  - {verbs: [get, list, watch], apiGroups: [datadoghq.com], resources: [datadogmetrics]}
  - {verbs: [get, list, watch], apiGroups: [http.keda.sh], resources: [httpscaledobjects]}
  - {verbs: [get, list, watch], apiGroups: [argoproj.io], resources: [rollouts]}
  - {verbs: [get, list, watch], apiGroups: [apps.openshift.io], resources: [deploymentconfigs]}
  - {verbs: [get, list, watch], apiGroups: [scaleguard.dev], resources: [downstreambudgets, workloadusages]}
  - {verbs: [get, list, watch], apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers]}
  - {verbs: [get, list, watch], apiGroups: [flagger.app], resources: [canaries]}
  - {verbs: [get, list, watch], apiGroups: [kafka.strimzi.io], resources: [kafkatopics]}
  - {verbs: [get, list, watch], apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {verbs: [get, list, watch], apiGroups: [apiregistration.k8s.io], resources: [apiservices]}
  # Signs that nodes can be added.
  - {verbs: [get, list, watch], apiGroups: [karpenter.sh], resources: [nodepools]}
  - {verbs: [get, list, watch], apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status]}
  # For claims that follow a variable from a ConfigMap.
  - {verbs: [get, list, watch], apiGroups: [""], resources: [configmaps]}
  # To recognise a rollback.
  - {verbs: [list], apiGroups: [apps], resources: [replicasets]}
  - {verbs: [list], apiGroups: [metrics.k8s.io], resources: [pods]}
  - {verbs: [patch], apiGroups: [scaleguard.dev], resources: [downstreambudgets/status]}
  - {verbs: [create], apiGroups: [""], resources: [events]}
  - {verbs: [list, create, patch, delete], apiGroups: [openreports.io], resources: [reports], resourceNames: [scaleguard]}
  - {verbs: [list, create, patch, delete], apiGroups: [wgpolicyk8s.io], resources: [policyreports], resourceNames: [scaleguard]}
  # To keep the caBundle right.
  - verbs: [get, patch]
    apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [scaleguard]
---
# Source: scaleguard/templates/user-roles.yaml
# A budget belongs to no namespace, so the right to view a namespace does not reach it without a binding of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: scaleguard-budget-reader
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {verbs: [get, list, watch], apiGroups: [scaleguard.dev], resources: [downstreambudgets]}
---
# Source: scaleguard/templates/user-roles.yaml
# All that `scaleguard audit -A`, `budgets` and `exemptions` read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: scaleguard-auditor
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
rules:
  - {verbs: [get, list, watch], apiGroups: [""], resources: [limitranges, namespaces, nodes, persistentvolumeclaims, replicationcontrollers, resourcequotas, services]}
  - {verbs: [get, list, watch], apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
  - {verbs: [get, list, watch], apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
  - {verbs: [get, list, watch], apiGroups: [batch], resources: [cronjobs, jobs]}
  - {verbs: [get, list, watch], apiGroups: [keda.sh], resources: [clustertriggerauthentications, scaledjobs, scaledobjects, triggerauthentications]}
  - {verbs: [get, list, watch], apiGroups: [datadoghq.com], resources: [datadogmetrics]}
  - {verbs: [get, list, watch], apiGroups: [http.keda.sh], resources: [httpscaledobjects]}
  - {verbs: [get, list, watch], apiGroups: [argoproj.io], resources: [rollouts]}
  - {verbs: [get, list, watch], apiGroups: [apps.openshift.io], resources: [deploymentconfigs]}
  - {verbs: [get, list, watch], apiGroups: [scaleguard.dev], resources: [downstreambudgets, workloadusages]}
  - {verbs: [get, list, watch], apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers]}
  - {verbs: [get, list, watch], apiGroups: [flagger.app], resources: [canaries]}
  - {verbs: [get, list, watch], apiGroups: [kafka.strimzi.io], resources: [kafkatopics]}
  - {verbs: [get, list, watch], apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {verbs: [get, list, watch], apiGroups: [apiregistration.k8s.io], resources: [apiservices]}
  # Signs that nodes can be added.
  - {verbs: [get, list, watch], apiGroups: [karpenter.sh], resources: [nodepools]}
  - {verbs: [get, list, watch], apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status]}
  - {verbs: [list], apiGroups: [""], resources: [configmaps]}
  # To find a database's limit.
  - {verbs: [list], apiGroups: [""], resources: [services]}
  - {verbs: [list], apiGroups: [postgresql.cnpg.io], resources: [clusters, poolers]}
  - {verbs: [list], apiGroups: [acid.zalan.do], resources: [postgresqls]}
  - {verbs: [list], apiGroups: [postgres-operator.crunchydata.com], resources: [postgresclusters]}
  # To find and read the installed policy.
  - {verbs: [list], apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations]}
  - {verbs: [get], apiGroups: [""], resources: [configmaps], resourceNames: [scaleguard]}

---
# Source: scaleguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scaleguard}
subjects:
  - {kind: ServiceAccount, name: scaleguard, namespace: scaleguard}
---
# Source: scaleguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
rules:
  # It creates these by server-side apply, for which `create` can be limited to a name.
  - {verbs: [get, create, patch], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [scaleguard]}
  - {verbs: [get, list, watch, create, patch, update], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [scaleguard-journal]}
  - {verbs: [get, create, patch], apiGroups: [""], resources: [secrets], resourceNames: [scaleguard-tls]}
---
# Source: scaleguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: scaleguard}
subjects:
  - {kind: ServiceAccount, name: scaleguard, namespace: scaleguard}

---
# Source: scaleguard/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
spec:
  selector:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: health, port: 8080, targetPort: health}

---
# Source: scaleguard/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: scaleguard
      app.kubernetes.io/instance: scaleguard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scaleguard
        app.kubernetes.io/instance: scaleguard
    spec:
      serviceAccountName: scaleguard
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: scaleguard
              app.kubernetes.io/instance: scaleguard
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: scaleguard
              app.kubernetes.io/instance: scaleguard
      containers:
        - name: scaleguard
          image: scaleguard:0.2.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:8443
            - --health-listen=:8080
            - --policy=/etc/scaleguard/policy/policy.yaml
            - --namespace=scaleguard
            - --lease=scaleguard
            - --audit-interval=5m
            - --tls-secret=scaleguard-tls
            - --tls-host=scaleguard.scaleguard.svc
            - --tls-lifetime=365d
            - --webhook-config=scaleguard
          ports:
            - {name: https, containerPort: 8443}
            - {name: health, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath: the kubelet would never update the file.
          volumeMounts:
            - {name: policy, mountPath: /etc/scaleguard/policy, readOnly: true}
      volumes:
        - {name: policy, configMap: {name: scaleguard}}
---
# Source: scaleguard/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
  annotations:
    # Without this, AKS edits each namespaceSelector, and the next `helm upgrade` conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: validate.scaleguard.dev
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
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
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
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
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: has-a-claim
        expression: >-
          (has(object.metadata.annotations) && "scaleguard.dev/uses" in object.metadata.annotations) ||
          (oldObject != null && has(oldObject.metadata.annotations) && "scaleguard.dev/uses" in oldObject.metadata.annotations)
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  # Everything in a cluster writes ConfigMaps, so these are admitted if no replica answers, whatever webhook.failurePolicy says.
  - name: configmaps.scaleguard.dev
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: changes-data
        expression: >-
          oldObject == null ? has(object.data) :
          (has(object.data) != has(oldObject.data) || (has(object.data) && object.data != oldObject.data))
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
  # The same goes for scaling by hand.
  - name: scale.scaleguard.dev
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchConditions:
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.startsWith("system:serviceaccount:kube-system:") &&
          !(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:keda:keda-operator"])
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale, statefulsets/scale]}
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts/scale]}
  # Helm creates this Secret before it touches anything, and updates it if the release fails.
  # If no replica answers, the release is checked write by write.
  - name: release.scaleguard.dev
    admissionReviewVersions: [v1]
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: scaleguard, name: scaleguard, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","scaleguard"]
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

---
# Source: scaleguard/templates/flow-schema.yaml
# Service accounts share the priority level workload-low, and a write that waits for a webhook holds its seat there.
# At that level, the very writes that are being checked would starve the requests that check them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: scaleguard, namespace: scaleguard}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}

---
# Source: scaleguard/templates/lease.yaml
# The replicas create these if they are missing, as under Argo CD, which skips Leases. They are here so that an uninstall removes them.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: scaleguard
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
---
# Source: scaleguard/templates/lease.yaml
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: scaleguard-journal
  namespace: scaleguard
  labels:
    app.kubernetes.io/name: scaleguard
    app.kubernetes.io/instance: scaleguard
