# All of drydock but its ExtensionConfig.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: drydock-system
labels:
- pairs:
    app.kubernetes.io/name: drydock
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../certmanager
- ../manager
# kustomize does not know that admission policies are cluster-scoped. Unlike patches, this runs after namespace.
transformers:
- |-
  apiVersion: builtin
  kind: PatchTransformer
  metadata: {name: cluster-scoped}
  target: {group: admissionregistration.k8s.io}
  patch: '[{"op": "remove", "path": "/metadata/namespace"}]'
