# The one target in the core group.
# expect:
# forbid: target-not-found
apiVersion: v1
kind: ReplicationController
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: api}
  minReplicas: 2
  maxReplicas: 6
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
