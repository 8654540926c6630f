# The configuration of crd-ref-docs, for docs/api.md.
processor:
  ignoreTypes: [".*List$"]
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
