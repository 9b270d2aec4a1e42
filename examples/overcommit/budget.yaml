apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec:
  capacity: 200
  unit: connections
  match: {hosts: [orders-db.shop, "orders-db.shop.svc*"]}
  defaultPerReplica: 10
  overcommit: 2.5
  limitScaling: true
