apiVersion: apps/v1
kind: Deployment
metadata:
  name: zone-scaler
  namespace: zone-scaler
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {app.kubernetes.io/name: zone-scaler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zone-scaler}
    spec:
      serviceAccountName: zone-scaler
      containers:
      - name: zone-scaler
        # `ko apply` builds this; or put an image of your own here.
        image: ko://github.com/capi-drydock/drydock/examples/zone-scaler
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile: {type: RuntimeDefault}
