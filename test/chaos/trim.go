package chaos

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/test/chaos/check"
	"github.com/capi-drydock/drydock/test/lab"
)

var (
	// judgedFields are what the checker reads, of any kind.
	judgedFields = []string{
		"kind", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.deletionTimestamp", "metadata.labels", "metadata.annotations",
		"spec.action", "spec.clusterName", "spec.controlPlaneRef", "spec.drain", "spec.freezes", "spec.maxDraining", "spec.mode", "spec.nodeName",
		"spec.nodeNames", "spec.replicas", "spec.requests", "spec.selector", "spec.source", "spec.stage", "spec.template.spec.infrastructureRef",
		"spec.template.spec.version", "spec.topology.version", "spec.unschedulable", "spec.version", "spec.volumeName", "spec.volumes",
		"status.attached", "status.blockers", "status.desiredHealthy", "status.nodeRef", "status.waitingFor",
		// Checks, waves and endings.
		"data." + check.LampKey, "metadata.creationTimestamp", "spec.checks", "spec.clusterSelector", "spec.doneWhen", "spec.maxUnavailable",
		"spec.replacement", "spec.rollout", "spec.schedule", "spec.soak", "status.checks", "status.endedAt", "status.nodeInfo.bootID",
		"status.observedBy", "status.phase", "status.version",
	}
	// judgedConditions are the types that it reads, by kind.
	judgedConditions = map[string][]string{
		"Node":            {"Ready", "MaintenanceInProgress", "DrainInProgress"},
		"Cluster":         {"Available"},
		"Pod":             {"Ready", "DisruptionTarget"},
		"Machine":         {"Available", "HealthCheckSucceeded", "OwnerRemediated", "drydock.dev/Drained", "drydock.dev/RolloutHeld"},
		"NodeDrain":       {"Drained", "Blocked"},
		"NodeMaintenance": {"Drained", "Blocked"},
	}
)

// Trim makes a short recording small enough to store. It leaves out the fields that check.Judge does not need,
// the events that then change nothing, and the volumes of the lab's other clusters.
func Trim(events []check.Event, cluster *lab.Cluster) []check.Event {
	var kept []check.Event
	last := map[types.UID]*unstructured.Unstructured{}
	for _, e := range events {
		kind := e.Object.GetKind()
		if strings.Contains(kind, "Volume") && !strings.HasPrefix(e.Object.GetNamespace()+e.Object.GetName(), cluster.Namespace) {
			continue
		}
		if e.Object = trimObject(e.Object); e.Gone || !reflect.DeepEqual(e.Object, last[e.Object.GetUID()]) {
			kept, last[e.Object.GetUID()] = append(kept, e), e.Object
		}
	}
	return kept
}

func trimObject(whole *unstructured.Unstructured) *unstructured.Unstructured {
	// None of the setters can fail on an object that only they have written.
	trimmed := &unstructured.Unstructured{Object: map[string]any{}}
	for _, field := range judgedFields {
		path := strings.Split(field, ".")
		if value, found, _ := unstructured.NestedFieldNoCopy(whole.Object, path...); found {
			_ = unstructured.SetNestedField(trimmed.Object, value, path...)
		}
	}
	if whole.GetKind() == "Pod" {
		trimmed.SetOwnerReferences(whole.GetOwnerReferences())
	}
	conditions, _, _ := unstructured.NestedSlice(whole.Object, "status", "conditions")
	conditions = slices.DeleteFunc(conditions, func(item any) bool {
		c := item.(map[string]any)
		for _, field := range []string{"lastTransitionTime", "lastHeartbeatTime", "lastProbeTime", "observedGeneration"} {
			delete(c, field)
		}
		return !slices.Contains(judgedConditions[whole.GetKind()], c["type"].(string))
	})
	if len(conditions) > 0 {
		_ = unstructured.SetNestedSlice(trimmed.Object, conditions, "status", "conditions")
	}
	return trimmed
}
