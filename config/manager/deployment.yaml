apiVersion: apps/v1
kind: Deployment
metadata:
  name: drydock
spec:
  # Every replica answers Cluster API's calls; one of them runs the controllers.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: drydock
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: drydock
    spec:
      serviceAccountName: drydock
      containers:
      - name: manager # The name that clusterctl and the Cluster API operator look for.
        image: ghcr.io/capi-drydock/drydock:v0.1.0
        command: [/drydock]
        args:
        - --leader-elect
        - --webhook-cert-dir=/etc/drydock/certs
        - --diagnostics-address=:8443
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_UID
          valueFrom: {fieldRef: {fieldPath: metadata.uid}}
        ports:
        - {name: hooks, containerPort: 9443}
        - {name: health, containerPort: 9440}
        - {name: metrics, containerPort: 8443}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 3
          failureThreshold: 6
        lifecycle:
          # Calls go on arriving until the Service has dropped the pod.
          preStop: {sleep: {seconds: 5}}
        resources:
          # No memory limit: use grows with the fleet, and Machines cannot be deleted while drydock is down.
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: certs, mountPath: /etc/drydock/certs, readOnly: true}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      topologySpreadConstraints:
      # Only nodes that can take the pod count, so one node is enough and a cordoned one blocks nothing.
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: drydock
      volumes:
      - name: certs
        projected:
          sources:
          - secret: {name: drydock-serving-cert}
          # The file for --webhook-client-ca-name.
          - configMap: {name: drydock-client-ca, optional: true}
