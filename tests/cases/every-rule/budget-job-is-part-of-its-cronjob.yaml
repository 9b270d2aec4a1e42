# The Job that a CronJob started is not a second consumer.
# expect:
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 40
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: load, namespace: shop, annotations: {scaleguard.dev/uses: db=10}}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      parallelism: 4
      template:
        spec:
          restartPolicy: Never
          containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: load-1
  namespace: shop
  annotations: {scaleguard.dev/uses: db=10}
  ownerReferences:
  - apiVersion: batch/v1
    kind: CronJob
    name: load
    uid: "7d1f0c52-0000-4000-8000-000000000001"
    controller: true
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]
