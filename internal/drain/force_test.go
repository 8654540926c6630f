package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/state"
)

func TestAForceBelongsToOnePod(t *testing.T) {
	created := func(d time.Duration) podEdit {
		return func(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(epoch.Add(d)) }
	}
	pods := []*corev1.Pod{newPod("db", "0", created(0)), newPod("db", "1", created(time.Second))}
	for asked, want := range map[string]struct {
		pinned string
		spared int
	}{
		"shop/db-0":                    {pinned: "shop/db-0@db-0"},
		"shop/db-0@db-0, shop/db-0":    {pinned: "shop/db-0@db-0"},
		"shop/db-0@earlier":            {},
		"shop/db-0@earlier, shop/db-0": {pinned: "shop/db-0@db-0"},
		"shop/db-1":                    {spared: 1},
		"shop/db-1@db-1":               {pinned: "shop/db-1@db-1"},
		"shop/db-2":                    {},
	} {
		pinned, spared := drain.PinForced(state.ParseForcedPods(asked), pods, epoch)
		NewWithT(t).Expect(state.FormatForcedPods(pinned)).To(Equal(want.pinned), asked)
		NewWithT(t).Expect(spared).To(HaveLen(want.spared), asked)
	}
}
