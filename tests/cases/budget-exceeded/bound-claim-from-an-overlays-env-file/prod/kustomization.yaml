resources: [../base]
configMapGenerator:
  - name: settings
    namespace: shop
    behavior: merge
    envs: [prod.env]
