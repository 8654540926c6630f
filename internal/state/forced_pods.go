package state

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/text"
)

// ForcedPod is one entry of a NodeDrain's drydock.dev/force-pods. People write version 1 of the format,
// namespace/name. drydock rewrites that as version 2, namespace/name@uid, before it acts on it.
type ForcedPod struct {
	// Name is namespace/name.
	Name string
	// UID is "" in version 1.
	UID types.UID
}

// ParseForcedPods reads the annotation's value.
func ParseForcedPods(value string) []ForcedPod {
	var pods []ForcedPod
	for _, entry := range text.Split(value) {
		name, uid, _ := strings.Cut(entry, "@")
		pods = append(pods, ForcedPod{Name: name, UID: types.UID(uid)})
	}
	return pods
}

// FormatForcedPods returns the annotation's value.
func FormatForcedPods(pods []ForcedPod) string {
	var entries []string
	for _, pod := range pods {
		entries = append(entries, strings.TrimSuffix(pod.Name+"@"+string(pod.UID), "@"))
	}
	return strings.Join(entries, ",")
}
