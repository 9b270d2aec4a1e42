# Denies only what is certainly broken or breaks a declared limit. `scaleguard rules` lists each rule's severity.
# A policy of your own lists only what differs from this one, or from the one that it `extends`.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
mode: enforce
cluster:
  tolerance: 0.1
  defaultWindowSeconds: 300
  requestsInjected: false
