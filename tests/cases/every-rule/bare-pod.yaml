# The rules ignore bare Pods.
# expect:
# forbid: *
# flags: --policy strict
apiVersion: v1
kind: Pod
metadata: {name: debug, namespace: shop}
spec:
  containers: [{name: app, image: "app:1"}]
