# A Namespace is checked too.
# expect: annotation-invalid
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {scaleguard.dev/max-replicas: lots}}
