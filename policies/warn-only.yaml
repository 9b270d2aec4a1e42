# The default rules, with every error turned into a warning.
apiVersion: scaleguard.dev/v1alpha1
kind: Policy
mode: warn
