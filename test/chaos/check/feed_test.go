package check

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

func listed(kind string, uid types.UID, version, action string) any {
	o := &unstructured.Unstructured{Object: map[string]any{"kind": kind, "spec": map[string]any{"action": action}}}
	o.SetUID(uid)
	o.SetResourceVersion(version)
	return o
}

// difference returns what is recorded when a list at revision 9 follows one at revision 3.
func difference(g Gomega, before, after []any) (seen []string) {
	r := &Recorder{}
	f := &feed{recorder: r, known: map[types.UID]*unstructured.Unstructured{}, markLoaded: func() {}}
	g.Expect(f.Replace(before, "3")).To(Succeed())
	g.Expect(f.Replace(after, "9")).To(Succeed())
	for _, e := range ordered(r.Events())[len(before):] {
		seen = append(seen, fmt.Sprint(e.Object.GetUID(), " ", e.Revision, " ", e.Gone))
	}
	return seen
}

func TestANewListIsRecordedAsItsDifference(t *testing.T) {
	pod := func(uid types.UID, version string) any { return listed("Pod", uid, version, "") }
	g := NewWithT(t)
	g.Expect(difference(g,
		[]any{pod("same", "1"), pod("changed", "2"), pod("gone", "3")},
		[]any{pod("same", "1"), pod("new", "6"), pod("changed", "5")},
	)).To(Equal([]string{"changed 5 false", "new 6 false", "gone 9 true"}))
}

func TestGrantsThatEndedUnseenEndedFirst(t *testing.T) {
	const kind = "NodeDrain"
	g := NewWithT(t)
	g.Expect(difference(g,
		[]any{listed(kind, "granted", "1", "Wait"), listed(kind, "returning", "2", drain), listed(kind, "gone", "3", drain)},
		[]any{listed(kind, "granted", "5", drain), listed(kind, "returning", "7", "Wait")},
	)).To(Equal([]string{"returning 5 false", "gone 5 true", "granted 5 false"}))
}
