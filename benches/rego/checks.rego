# The five core checks, on one HPA, its Deployment, and the names of all HPAs with that target.
package checks

finding(rule, subject) := {
	"rule": rule,
	"kind": subject.kind,
	"namespace": subject.metadata.namespace,
	"name": subject.metadata.name,
}

findings(hpa, workload, owners) := union({
	request_missing(hpa, workload),
	target_unreachable(hpa, workload),
	window_short(hpa),
	conflict(hpa, owners),
	over_budget(hpa),
})

cpu_targets(hpa) := {metric.resource.target.averageUtilization |
	some metric in hpa.spec.metrics
	metric.resource.name == "cpu"
}

# A limit stands in for a missing request.
cpu_request(container) := container.resources.requests.cpu if true

else := container.resources.limits.cpu

request_missing(hpa, workload) := {finding("cpu-request-missing", workload) |
	count(cpu_targets(hpa)) > 0
	some container in workload.spec.template.spec.containers
	not cpu_request(container)
}

target_unreachable(hpa, workload) := {finding("target-unreachable", hpa) |
	some target in cpu_targets(hpa)
	containers := workload.spec.template.spec.containers
	limits := [units.parse(container.resources.limits.cpu) | some container in containers]
	count(limits) == count(containers)
	requests := [units.parse(cpu_request(container)) | some container in containers]
	sum(limits) * 100 <= (sum(requests) * target) * 1.1
}

window_short(hpa) := {finding("scale-down-stabilization-short", hpa) |
	hpa.spec.behavior.scaleDown.stabilizationWindowSeconds < 60
	not hpa.spec.behavior.scaleDown.selectPolicy == "Disabled"
}

conflict(hpa, owners) := {finding("autoscaler-conflict", hpa) | hpa.metadata.name != min(owners)}

over_budget(hpa) := {finding("budget-exceeded", hpa) |
	hpa.spec.maxReplicas > to_number(hpa.metadata.annotations["scaleguard.dev/max-replicas"])
}
