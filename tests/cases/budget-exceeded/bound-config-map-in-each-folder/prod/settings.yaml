apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data:
  POOL: "50"
