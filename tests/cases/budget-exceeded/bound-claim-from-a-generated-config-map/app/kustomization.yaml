namespace: shop
resources: [api.yaml]
configMapGenerator:
  - name: settings
    literals: [POOL=50]
