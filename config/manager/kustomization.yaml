apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
- service.yaml
- disruption_budget.yaml
- uninstall_policy.yaml
- warnings_policy.yaml
