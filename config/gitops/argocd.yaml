# Health checks for Argo CD, to be merged into its configuration:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.drydock.dev_NodeMaintenance: |
    local status, is = obj.status or {}, {}
    for _, c in ipairs(status.conditions or {}) do
      is[c.type] = c
    end
    if is.Paused and is.Paused.status == "True" then
      return {status = "Suspended", message = is.Paused.message}
    end
    local drained, blocked = is.Drained, is.Blocked
    if status.observedGeneration ~= obj.metadata.generation or not drained then
      return {status = "Progressing", message = "Waiting for drydock"}
    end
    local isBlocked = blocked and blocked.status == "True"
    if drained.reason == "Scheduled" or drained.reason == "Done" then
      return {status = "Healthy", message = isBlocked and blocked.message or drained.message}
    end
    if drained.status ~= "True" and isBlocked then
      return {status = "Degraded", message = blocked.message}
    end
    if drained.reason == "GaveUp" then
      return {status = "Degraded", message = drained.message}
    end
    local reached = {
      Idle = drained.reason == "Idle",
      Cordon = drained.reason == "Cordoned" or drained.reason == "Drained",
      Drain = drained.status == "True",
      Complete = drained.reason == "Complete",
    }
    return {status = reached[obj.spec.stage] and "Healthy" or "Progressing", message = drained.message}
  resource.customizations.health.drydock.dev_MaintenancePolicy: |
    if obj.status and obj.status.observedGeneration == obj.metadata.generation then
      for _, c in ipairs(obj.status.conditions or {}) do
        if c.type == "Valid" then
          return {status = c.status == "True" and "Healthy" or "Degraded", message = c.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for drydock"}
