apiVersion: v1
kind: Namespace
metadata:
  name: drydock-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
