# expect:
# forbid: *
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec:
  capacity: 100
  measure: {preset: "${PRESET}"}
