# expect: annotation-invalid
# severity: warning
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations: {scaleguard.dev/ignore: budget-exceeded, scaleguard.dev/ignore-reason: load test}
