package node

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

func TestAFullLaneHoldsUpNoOtherAndForgetsNoNode(t *testing.T) {
	g := NewWithT(t)
	var lanes lanes
	hanging := lane{cluster: types.NamespacedName{Name: "hanging"}}
	var turnedAway, woken []desired.Key
	for i := range 3 * laneWidth {
		key := desired.Key{Cluster: hanging.cluster, Name: fmt.Sprint(i)}
		if !lanes.enter(hanging, key) {
			g.Expect(lanes.enter(hanging, key)).To(BeFalse())
			turnedAway = append(turnedAway, key)
		}
	}
	g.Expect(turnedAway).To(HaveLen(2 * laneWidth))
	g.Expect(lanes.enter(lane{cluster: types.NamespacedName{Name: "healthy"}}, desired.Key{})).To(BeTrue())
	g.Expect(lanes.enter(lane{cluster: hanging.cluster, drains: true}, desired.Key{})).To(BeTrue())

	for range laneWidth {
		lanes.leave(hanging, func(key desired.Key) { woken = append(woken, key) })
	}
	g.Expect(woken).To(Equal(turnedAway))
	g.Expect(lanes.traffic).NotTo(HaveKey(hanging))
}
