# KEDA copies the annotations of a ScaledJob to each of its Jobs.
# expect:
# forbid: budget-exceeded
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
  maxReplicaCount: 4
  jobTargetRef:
    template:
      spec:
        containers:
          - {name: app, image: "import:1", env: [{name: POOL, value: "25"}]}
  triggers: [{type: cron, metadata: {timezone: UTC, start: 0 6 * * *, end: 0 7 * * *, desiredReplicas: "1"}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: import-x7k2p
  namespace: shop
  annotations: {scaleguard.dev/uses: db=env.POOL}
  ownerReferences:
    - {apiVersion: keda.sh/v1alpha1, kind: ScaledJob, name: import, controller: true}
spec:
  template:
    spec:
      containers:
        - {name: app, image: "import:1", env: [{name: POOL, value: "25"}]}
