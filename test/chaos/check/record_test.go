package check

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

func TestANewListIsRecordedAsItsDifference(t *testing.T) {
	pod := func(uid types.UID, version string) any {
		o := &unstructured.Unstructured{}
		o.SetUID(uid)
		o.SetResourceVersion(version)
		return o
	}
	g, r := NewWithT(t), &Recorder{}
	f := &feed{recorder: r, known: map[types.UID]*unstructured.Unstructured{}, markLoaded: func() {}}
	g.Expect(f.Replace([]any{pod("same", "1"), pod("changed", "2"), pod("gone", "3")}, "3")).To(Succeed())
	g.Expect(f.Replace([]any{pod("same", "1"), pod("new", "6"), pod("changed", "5")}, "9")).To(Succeed())

	var seen []string
	for _, e := range ordered(r.Events())[3:] {
		seen = append(seen, fmt.Sprint(e.Object.GetUID(), " ", e.Revision, " ", e.Gone))
	}
	g.Expect(seen).To(Equal([]string{"changed 5 false", "new 6 false", "gone 9 true"}))
}
