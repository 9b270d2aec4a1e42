# No file names are passed: an autoscaler is judged with its workload and budgets, changed or not.
- id: scaleguard
  name: scaleguard
  description: Check Kubernetes autoscaling. Builds scaleguard from source.
  language: rust
  entry: scaleguard lint --default-path .
  pass_filenames: false
  files: '(?i)(\.(ya?ml|json|tpl|tmpl|jsonnet|libsonnet|cue|j2)|kustomization)$'
- id: scaleguard-system
  name: scaleguard
  description: Check Kubernetes autoscaling with the scaleguard on PATH.
  language: system
  entry: scaleguard lint --default-path .
  pass_filenames: false
  files: '(?i)(\.(ya?ml|json|tpl|tmpl|jsonnet|libsonnet|cue|j2)|kustomization)$'
