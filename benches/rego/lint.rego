# For `conftest test --combine`. Objects are indexed once, so that each join is a look-up.
package main

import data.checks

deployments[namespace][name] := document.contents if {
	some document in input
	document.contents.kind == "Deployment"
	namespace := document.contents.metadata.namespace
	name := document.contents.metadata.name
}

hpas := [document.contents |
	some document in input
	document.contents.kind == "HorizontalPodAutoscaler"
]

owners[namespace][target] contains hpa.metadata.name if {
	some hpa in hpas
	namespace := hpa.metadata.namespace
	target := hpa.spec.scaleTargetRef.name
}

deny contains message if {
	# Whole indexes are bound first, so that each is built once.
	workloads := deployments
	names := owners
	some hpa in hpas
	namespace := hpa.metadata.namespace
	target := hpa.spec.scaleTargetRef.name
	some found in checks.findings(hpa, workloads[namespace][target], names[namespace][target])
	message := sprintf("%s %s %s/%s", [found.rule, found.kind, found.namespace, found.name])
}
