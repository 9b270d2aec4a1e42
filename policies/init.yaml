# The policy that `scaleguard lint` finds from any folder of this repository.
# To use a suggestion, take the # off its line.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy

# The built-in policy to start from. This one makes an error of all that is certainly broken.
extends: recommended

# With `warn`, every error is a warning and no finding fails the run.
mode: enforce

# `scaleguard rules` lists the rules, and `scaleguard rules ID` explains one.
rules:
#  scale-down-stabilization-unset: {severity: error}

# What charts find in .Capabilities.
cluster:
#  version: "1.34"
#  apiVersions: [monitoring.coreos.com/v1]
