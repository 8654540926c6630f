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
	var gate gate
	hanging := lane{cluster: types.NamespacedName{Name: "hanging"}}
	var turnedAway, woken []desired.Key
	for i := range 3 * laneWidth {
		key := desired.Key{Cluster: hanging.cluster, Name: fmt.Sprint(i)}
		if !gate.enter(hanging, key) {
			g.Expect(gate.enter(hanging, key)).To(BeFalse())
			turnedAway = append(turnedAway, key)
		}
	}
	g.Expect(turnedAway).To(HaveLen(2 * laneWidth))
	g.Expect(gate.enter(lane{cluster: types.NamespacedName{Name: "healthy"}}, desired.Key{})).To(BeTrue())
	g.Expect(gate.enter(lane{cluster: hanging.cluster, drains: true}, desired.Key{})).To(BeTrue())

	for range laneWidth {
		gate.leave(hanging, func(key desired.Key) { woken = append(woken, key) })
	}
	g.Expect(woken).To(Equal(turnedAway))
	g.Expect(gate.lanes).NotTo(HaveKey(hanging))
}
