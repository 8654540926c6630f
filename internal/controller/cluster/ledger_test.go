package cluster

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

type specs = map[string]v1alpha1.NodeDrainSpec

func spec(node string, action v1alpha1.Action) v1alpha1.NodeDrainSpec {
	return v1alpha1.NodeDrainSpec{ClusterName: "prod", NodeName: node, Action: action}
}

// ledgerTest is a ledger that has written the given specs.
type ledgerTest struct {
	*environment
	*ledger
}

func newLedgerTest(t *testing.T, written specs) ledgerTest {
	env := newEnvironment(t)
	l := ledgerTest{env, &ledger{clock: env.clock}}
	l.Expect(l.sync(written)).To(BeEmpty())
	return l
}

func (l ledgerTest) sync(wanted specs) failures {
	l.Expect(l.load(l.ctx, l.api, l.cluster)).To(Succeed())
	return l.write(l.ctx, l.api, l.cluster, wanted)
}

// stored returns the NodeDrains as a cache that has caught up would.
func (l ledgerTest) stored() map[string]*v1alpha1.NodeDrain {
	var list v1alpha1.NodeDrainList
	l.Expect(l.api.List(l.ctx, &list)).To(Succeed())
	drains := map[string]*v1alpha1.NodeDrain{}
	for i := range list.Items {
		drains[list.Items[i].Spec.NodeName] = &list.Items[i]
	}
	return drains
}

func has(action v1alpha1.Action) OmegaMatcher { return HaveField("Spec.Action", action) }

func TestALaggingCacheHidesNoGrant(t *testing.T) {
	l := newLedgerTest(t, specs{"a": spec("a", "Wait")})
	behind := l.stored()
	l.Expect(l.sync(specs{"a": spec("a", "Drain"), "b": spec("b", "Drain")})).To(BeEmpty())
	l.Expect(l.view(behind)).To(And(HaveKeyWithValue("a", has("Drain")), HaveKeyWithValue("b", has("Drain"))))

	behind = l.stored()
	l.Expect(l.sync(nil)).To(BeEmpty())
	l.Expect(l.view(behind)).To(BeEmpty(), "nor does it bring one back")
}

func TestANewLeaderLoadsTheGrantsLive(t *testing.T) {
	l := newLedgerTest(t, specs{"a": spec("a", "Drain")})
	l.ledger = &ledger{clock: l.environment.clock}
	l.Expect(l.load(l.ctx, l.api, l.cluster)).To(Succeed())
	l.Expect(l.view(nil)).To(HaveKeyWithValue("a", has("Drain")))
}

func TestNodeDrainsThatPeopleTouchArePutBack(t *testing.T) {
	wanted := specs{"edited": spec("edited", "Wait"), "deleted": spec("deleted", "Drain")}
	l := newLedgerTest(t, wanted)
	edited := l.stored()["edited"]
	edited.Spec.Action, edited.Generation, edited.Status.Phase = "Drain", edited.Generation+1, "Drained"
	l.Expect(l.api.Update(l.ctx, edited)).To(Succeed())
	l.Expect(l.api.Delete(l.ctx, l.stored()["deleted"])).To(Succeed())
	_, err := createDrain(l.ctx, l.api, l.cluster, spec("forged", "Drain"))
	l.Expect(err).NotTo(HaveOccurred())

	l.Expect(l.view(l.stored())).To(And(
		HaveKeyWithValue("edited", And(has("Wait"), HaveField("Status.Phase", BeEmpty()))), HaveKeyWithValue("deleted", has("Drain")), Not(HaveKey("forged"))))
	l.Expect(l.recheck()).NotTo(BeZero(), "a NodeDrain that is not in the cache may only be on its way")
	l.environment.clock.Step(cacheLag + time.Second)
	l.view(l.stored())
	l.Expect(l.sync(wanted)).To(BeEmpty())
	l.Expect(l.stored()).To(And(HaveLen(2), HaveKeyWithValue("edited", has("Wait")), HaveKeyWithValue("deleted", has("Drain"))))
}

func TestNothingIsGrantedUntilItsSlotIsFree(t *testing.T) {
	l := newLedgerTest(t, specs{"a": spec("a", "Drain"), "b": spec("b", "Wait")})
	l.refuse = func(o client.Object) error {
		if o.GetName() == "prod.a" {
			return errors.New("down")
		}
		return nil
	}
	wanted := specs{"a": spec("a", "Wait"), "b": spec("b", "Drain")}
	failed := l.sync(wanted)
	l.Expect(l.stored()).To(And(HaveKeyWithValue("a", has("Drain")), HaveKeyWithValue("b", has("Wait"))))
	state := desired.Cluster{Nodes: map[string]desired.Node{"a": {}, "b": {}}}
	l.complete(state, failed)
	l.Expect(state.Nodes).To(HaveEach(HaveField("Suspended.Reason", v1alpha1.WriteFailedReason)))

	l.refuse = nil
	l.Expect(l.sync(wanted)).To(BeEmpty())
	l.Expect(l.stored()).To(And(HaveKeyWithValue("a", has("Wait")), HaveKeyWithValue("b", has("Drain"))))
}

func TestAGrantWhoseAnswerIsLostIsFoundAgain(t *testing.T) {
	l := newLedgerTest(t, specs{"a": spec("a", "Wait")})
	l.loseAnswers = true
	l.Expect(l.sync(specs{"a": spec("a", "Drain")})).To(HaveKey("a"))
	l.Expect(l.load(l.ctx, l.api, l.cluster)).To(Succeed())
	l.Expect(l.view(nil)).To(HaveKeyWithValue("a", has("Drain")))
}
