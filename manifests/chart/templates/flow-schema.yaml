# Service accounts share the priority level workload-low, and a write that waits for a webhook holds its seat there.
# At that level, the very writes that are being checked would starve the requests that check them.
apiVersion: flowcontrol.apiserver.k8s.io/{{ semverCompare ">=1.29.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta3" }}
kind: FlowSchema
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "scaleguard.selector" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
