{{- /* The objects are kustomize's, linked under _sources. This applies the namespace and the values to them. */}}
{{- $values := .Values }}
{{- range $path, $_ := .Files.Glob "_sources/**.yaml" }}
{{- range $.Files.Get $path | replace "drydock-system" $.Release.Namespace | splitList "\n---\n" }}
{{- $o := fromYaml . }}
{{- if $o.Error }}{{ fail (printf "%s: %s" $path $o.Error) }}{{ end }}
{{- $unwanted := or
      (not $o.metadata)
      (and (eq $o.kind "ExtensionConfig") (not $values.extensionConfig.create))
      (and (hasPrefix "cert-manager.io/" $o.apiVersion) (not $values.certManager.enabled)) }}
{{- if not $unwanted }}

{{- $_ := merge $o.metadata (dict "labels" (dict "app.kubernetes.io/name" "drydock")) }}
{{- if not (has $o.kind (list "CustomResourceDefinition" "ClusterRole" "ClusterRoleBinding" "ExtensionConfig" "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding")) }}
  {{- $_ := set $o.metadata "namespace" $.Release.Namespace }}
{{- end }}

{{- if eq $o.kind "CustomResourceDefinition" }}
  {{- $_ := merge $o.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- else if and (eq $o.kind "ExtensionConfig") (kindIs "map" $values.extensionConfig.namespaceSelector) }}
  {{- $_ := set $o.spec "namespaceSelector" $values.extensionConfig.namespaceSelector }}
{{- else if eq $o.kind "Deployment" }}
  {{- $container := first $o.spec.template.spec.containers }}
  {{- $_ := set $o.spec "replicas" $values.replicas }}
  {{- $_ := set $container "image" (printf "%s:%s" $values.image.repository (default $.Chart.AppVersion $values.image.tag)) }}
  {{- with $values.fleetNamespace }}{{ $_ := set $container "args" (append $container.args (print "--fleet-namespace=" .)) }}{{ end }}
  {{- $_ := set $container "args" (concat $container.args $values.extraArgs) }}
  {{- $_ := set $container "resources" (default $container.resources $values.resources) }}
  {{- range $field, $value := $values.podSpec }}{{ $_ := set $o.spec.template.spec $field $value }}{{ end }}
{{- end }}
---
{{ toYaml $o }}
{{- end }}
{{- end }}
{{- end }}
