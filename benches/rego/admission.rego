# For `opa run --server`. The cluster's state is laid out as kube-mgmt replicates it: resource, namespace, name.
package system

import data.checks

request := input.request

# The names of the stored HPAs with this target.
owners(target) := {name |
	some name, hpa in data.kubernetes.horizontalpodautoscalers[request.namespace]
	hpa.spec.scaleTargetRef.name == target
}

findings contains found if {
	request.kind.kind == "HorizontalPodAutoscaler"
	target := request.object.spec.scaleTargetRef.name
	workload := data.kubernetes.deployments[request.namespace][target]
	some found in checks.findings(request.object, workload, owners(target) | {request.name})
}

findings contains found if {
	request.kind.kind == "Deployment"
	names := owners(request.name)
	some name in names
	hpa := data.kubernetes.horizontalpodautoscalers[request.namespace][name]
	some found in checks.findings(hpa, request.object, names)
}

messages := [sprintf("[%s] %s %s", [found.rule, found.kind, found.name]) | some found in findings]

response := {"uid": request.uid, "allowed": true} if count(messages) == 0

else := {"uid": request.uid, "allowed": false, "status": {"code": 403, "message": concat("\n", messages)}}

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
