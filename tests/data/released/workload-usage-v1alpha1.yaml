---
apiVersion: scaleguard.dev/v1alpha1
kind: WorkloadUsage
metadata:
  name: deployment-api
  namespace: shop
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: api
  from: "2026-12-18T19:20:00Z"
  to: "2026-12-25T19:15:00Z"
  samples: 2016
  cpu:
    perPod:
      p5: 196m
      p50: 430m
      p95: 550m
      p99: 620m
    total:
      p5: 390m
      p50: 1140m
      p95: 1960m
      p99: 2050m
    containers:
    - name: app
      perPod:
        p5: 154m
        p50: 370m
        p95: 470m
        p99: 530m
      total:
        p5: 310m
        p50: 980m
        p95: 1660m
        p99: 1760m
    - name: proxy
      perPod:
        p5: 41m
        p50: 61m
        p95: 80m
        p99: 90m
      total:
        p5: 82m
        p50: 170m
        p95: 265m
        p99: 275m
  memory:
    perPod:
      p5: 240Mi
      p50: 290Mi
      p95: 340Mi
      p99: 345Mi
    total:
      p5: 480Mi
      p50: 580Mi
      p95: 1360Mi
      p99: 1380Mi
    containers:
    - name: app
      perPod:
        p5: 200Mi
        p50: 245Mi
        p95: 290Mi
        p99: 295Mi
      total:
        p5: 400Mi
        p50: 500Mi
        p95: 1160Mi
        p99: 1180Mi
    - name: proxy
      perPod:
        p5: 41000Ki
        p50: 45000Ki
        p95: 50000Ki
        p99: 51000Ki
      total:
        p5: 80Mi
        p50: 90Mi
        p95: 196Mi
        p99: 200Mi
