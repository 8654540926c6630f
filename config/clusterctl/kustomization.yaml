# runtime-extension-components.yaml. The ExtensionConfig is not among them: clusterctl upgrade deletes a
# provider's components before it creates the new ones, and every held upgrade would start in between.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    cluster.x-k8s.io/provider: runtime-extension-drydock
resources:
- ../provider
# clusterctl takes a variable with an empty default for a required one. YAML drops the space again.
patches:
- target: {kind: Deployment}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --callback-allowed-hosts=${DRYDOCK_CALLBACK_ALLOWED_HOSTS:= }
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --webhook-client-ca-name=${DRYDOCK_CLIENT_CA_NAME:= }
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --fleet-namespace=${DRYDOCK_FLEET_NAMESPACE:= }
