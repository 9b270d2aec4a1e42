# So does a CronJob.
# expect: budget-exceeded
# says: 40
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: db}
spec:
  capacity: 30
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
