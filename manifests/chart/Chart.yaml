apiVersion: v2
name: scaleguard
description: Admission webhook that keeps Kubernetes autoscaling safe
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release with matchConditions on by default.
kubeVersion: ">=1.28.0-0"
keywords: [autoscaling, hpa, keda, admission-webhook]
