package node

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/verdict"
)

func TestAFullLaneHoldsUpNoOtherAndForgetsNoNode(t *testing.T) {
	g := NewWithT(t)
	var gate gate
	hanging := lane{cluster: types.NamespacedName{Name: "hanging"}}
	var turnedAway, woken []verdict.Key
	for i := range 3 * laneWidth {
		key := verdict.Key{Cluster: hanging.cluster, Name: fmt.Sprint(i)}
		if !gate.enter(hanging, key) {
			g.Expect(gate.enter(hanging, key)).To(BeFalse())
			turnedAway = append(turnedAway, key)
		}
	}
	g.Expect(turnedAway).To(HaveLen(2 * laneWidth))
	g.Expect(gate.enter(lane{cluster: types.NamespacedName{Name: "healthy"}}, verdict.Key{})).To(BeTrue())
	g.Expect(gate.enter(lane{cluster: hanging.cluster, drains: true}, verdict.Key{})).To(BeTrue())

	for range laneWidth {
		gate.leave(hanging, func(key verdict.Key) { woken = append(woken, key) })
	}
	g.Expect(woken).To(Equal(turnedAway))
	g.Expect(gate.lanes).NotTo(HaveKey(hanging))
}
