# In a namespace that is labelled env=prod, an autoscaler keeps three replicas.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
extends: recommended
customRules:
  - id: prod-needs-three
    severity: error
    # [?"env"] and orValue cope with a namespace that has no such label.
    when: namespaceObject.labels[?"env"].orValue("") == "prod"
    require: autoscaler.minReplicas >= 3
    message: production needs at least 3 replicas
    help: raise the minimum to 3, one for each zone
    at: minReplicas
