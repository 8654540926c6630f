apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/drydock.dev_clustermaintenances.yaml
- bases/drydock.dev_maintenancepolicies.yaml
- bases/drydock.dev_nodedrains.yaml
- bases/drydock.dev_nodemaintenances.yaml
