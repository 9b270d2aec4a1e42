# The policy that `scaleguard lint` finds from any folder of this repository.
# As it stands it changes nothing. To use a suggestion, take the # off its line.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy

# With `warn`, every error is a warning and no finding fails the run.
mode: enforce

# `scaleguard rules` lists the rules, and `scaleguard rules ID` explains one.
rules:
#  scale-down-stabilization-unset: {severity: error}

# What charts find in .Capabilities.
cluster:
#  version: "1.34"
#  apiVersions: [monitoring.coreos.com/v1]
