apiVersion: v1
kind: Service
metadata:
  name: drydock
spec:
  selector:
    app.kubernetes.io/name: drydock
  ports:
  - {name: hooks, port: 443, targetPort: hooks}
  - {name: metrics, port: 8443, targetPort: metrics}
