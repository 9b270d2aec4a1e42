apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata:
  name: orders-db
spec:
  capacity: 120
  unit: connections
