# The serving certificate has a long-lived CA of its own. A self-signed one would change its CA at every
# renewal, and Cluster API would distrust drydock until the kubelet had delivered the new files.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drydock-selfsigned
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drydock-ca
spec:
  isCA: true
  commonName: drydock-ca
  duration: 87600h0m0s
  # With the same key, certificates from before a renewal stay valid after it.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: drydock-selfsigned}
  secretName: drydock-ca
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drydock-ca
spec:
  ca: {secretName: drydock-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drydock-serving-cert
spec:
  dnsNames:
  - drydock.drydock-system.svc
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  usages: [digital signature, server auth]
  issuerRef: {kind: Issuer, name: drydock-ca}
  secretName: drydock-serving-cert
