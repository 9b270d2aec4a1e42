apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crds/downstreambudgets.yaml
  - crds/workloadusages.yaml
  # Generated: helm template scaleguard manifests/chart --namespace scaleguard > manifests/install.yaml
  - install.yaml
