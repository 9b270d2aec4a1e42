# audit: only logs, metrics and Events. warn: also warns the sender. enforce: new errors are denied.
# It is the policy's own mode, so an override below can be stricter or looser.
mode: warn

# The rest of the policy: extends, rules, customRules, cluster, overrides, gitOps, revertWindow and exemptions. A change needs no restart.
policy: {}

# The text of a baseline file, whose findings only ever get a warning: --set-file baseline=FILE.
baseline: ""

image:
  repository: scaleguard
  # The chart's appVersion if empty.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# If empty, every address of the pod, IPv4 and IPv6 alike. Otherwise one, such as 0.0.0.0 or "[::]".
listenAddress: ""
ports:
  https: 8443
  health: 8080

auditInterval: 5m

# The audit keeps a report in each namespace, if the CRD of OpenReports or of wgpolicyk8s.io is installed.
policyReports: true

# Lets a claim follow a variable from a ConfigMap. With false, the webhook may read none, and such claims are unchecked.
readConfigMaps: true

# Subjects, as in a ClusterRoleBinding.
roles:
  # They may read every budget, with the hosts, Secrets and workloads that it names.
  budgetReaders: []
  # They may run `scaleguard audit -A`.
  auditors: []
  # They may read the policy, so that their `scaleguard audit -n` uses it. Auditors always may.
  policyReaders: []

webhook:
  # With Fail, autoscalers and workloads cannot be written while no replica answers.
  failurePolicy: Ignore
  timeoutSeconds: 3
  # The release's own namespace is always excluded too.
  excludedNamespaces: [kube-system]
  # Check each Helm release whole. The webhook then receives the Secret of each, with all of its values.
  helmReleases: true
  # Lets a budget with limitScaling cut scale-ups. Each scale-up in the cluster then goes through a mutating webhook, which fails open.
  limitScaling: false
  scale:
    enabled: true
    # Writes to /scale by these users, or by any service account of kube-system, are never sent.
    ignoredUsers:
      - system:kube-controller-manager
      - system:serviceaccount:keda:keda-operator

certificates:
  # self: the replicas make and renew one. cert-manager: a Certificate. secret: a TLS Secret of your own.
  source: self
  # For self.
  lifetime: 365d
  # For cert-manager: an issuer that fills ca.crt. If empty, the chart makes a CA of its own.
  issuerRef: {}
  # For secret: its name, and the PEM of the CA that signed it.
  secretName: ""
  caBundle: ""
  # A ConfigMap whose ca.crt signs the API server's client certificate. Other clients are then refused.
  # The API server needs --admission-control-config-file for that, which managed clusters seldom allow.
  clientCaConfigMap: ""

usage:
  # Observed usage comes from the metrics API if empty.
  prometheusUrl: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # What your Prometheus selects them by.
  labels: {}
  # A ConfigMap with a Grafana dashboard, and the labels by which Grafana's sidecar finds it.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}

extraArgs: []
extraEnv: []
# Such as a proxy that signs the queries to a managed Prometheus.
extraContainers: []
extraVolumes: []
extraVolumeMounts: []
