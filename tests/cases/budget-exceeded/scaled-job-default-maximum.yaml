# expect: budget-exceeded
# says: 2500; 120
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 120
  unit: connections
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: import
  namespace: shop
  annotations: {scaleguard.dev/uses: db=env.POOL}
spec:
  jobTargetRef:
    template:
      spec:
        containers:
          - {name: app, image: "import:1", env: [{name: POOL, value: "25"}]}
  triggers: [{type: cron, metadata: {timezone: UTC, start: 0 6 * * *, end: 0 7 * * *, desiredReplicas: "1"}}]
