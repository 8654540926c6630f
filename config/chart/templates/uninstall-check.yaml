{{- /*
Before it creates this hook, Helm deletes the ConfigMap of the same name that drydock keeps. The policy
drydock-uninstall refuses that while a Cluster is managed, and Helm prints its message and stops. Unlike a Job,
this needs no image, node or running drydock.
*/ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: drydock-in-use
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
