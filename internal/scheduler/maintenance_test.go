package scheduler_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestAFullNodeDrainKeepsItsRequests(t *testing.T) {
	g, w := NewWithT(t), newWorld(map[string]int{"a": 2})
	for i := range v1alpha1.MaxMaintenancesPerNode {
		w.maintain(fmt.Sprint("m", i), nodes("a0"))
	}
	w.settle()
	full := w.Drains["a0"].Spec.Requests
	w.maintain("first-by-name", nodes("a0"))
	w.settle()
	g.Expect(w.Drains["a0"].Spec.Requests).To(Equal(full))

	w.handBack("m0", "a0")
	w.step()
	g.Expect(w.Drains["a0"].Spec.Requests[0]).To(And(HaveField("Name", "first-by-name"), HaveField("Action", v1alpha1.ActionDrain)))
}
