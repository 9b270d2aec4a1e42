apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Event
    metadata: {name: api.1, namespace: shop}
    involvedObject: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: api, namespace: shop}
    reason: SuccessfulRescale
    message: "New size: 10; reason: All metrics below target"
    firstTimestamp: "2026-03-02T09:12:00Z"
    lastTimestamp: "2026-03-02T09:12:00Z"
    count: 1
