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
