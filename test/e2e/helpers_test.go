package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
)

// must fails the spec on an error. Inside Eventually, return the error instead.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// scenariosInUse are reported when a spec fails. A process runs one spec at a time.
var scenariosInUse = map[*lab.Scenario]bool{}

var _ = JustAfterEach(func(ctx context.Context) {
	if CurrentSpecReport().Failed() {
		for scenario := range scenariosInUse {
			AddReportEntry("scenario "+scenario.Namespace, scenario.Report(ctx), ReportEntryVisibilityFailureOrVerbose)
		}
	}
}, NodeTimeout(time.Minute))

// newScenario returns a scenario with drydock running. It ends with the spec or, from BeforeAll, with the container.
func newScenario(ctx context.Context, name string) *lab.Scenario {
	GinkgoHelper()
	scenario := newBareScenario(ctx, name)
	must(scenario.StartDrydock(ctx, lab.DrydockOptions{}))
	return scenario
}

// newBareScenario is newScenario without drydock, for a spec that starts it later or in its own way.
func newBareScenario(ctx context.Context, name string) *lab.Scenario {
	GinkgoHelper()
	scenario := must(theLab.NewScenario(ctx, name))
	scenariosInUse[scenario] = true
	DeferCleanup(func(ctx context.Context) {
		delete(scenariosInUse, scenario)
		Expect(scenario.Close(ctx)).To(Succeed())
		if scenario.Drydock == nil {
			return
		}
		Expect(scenario.Drydock.Forbidden()).To(BeEmpty(), "drydock needs more than config/rbac allows")
		for _, replica := range scenario.Drydock.Replicas {
			Expect(replica.Crash()).To(BeEmpty(), "drydock panicked or has a data race")
		}
	}, NodeTimeout(2*time.Minute))
	return scenario
}

// fetch returns a function for Eventually that reads the object afresh. Only its name and namespace count.
func fetch[T any, P interface {
	*T
	client.Object
}](c client.Client, object P) func(context.Context) (P, error) {
	key := client.ObjectKeyFromObject(object)
	return func(ctx context.Context) (P, error) {
		fresh := P(new(T))
		return fresh, c.Get(ctx, key, fresh)
	}
}

// haveCondition matches an object with such a condition in its status, which also satisfies the matchers.
func haveCondition(conditionType string, status metav1.ConditionStatus, more ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(append([]types.GomegaMatcher{
		HaveField("Type", BeEquivalentTo(conditionType)), HaveField("Status", BeEquivalentTo(status)),
	}, more...)...)))
}

func withReason(reason string) types.GomegaMatcher {
	return HaveField("Reason", reason)
}

// withMessage matches a condition whose message has all the parts.
func withMessage(parts ...string) types.GomegaMatcher {
	matchers := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		matchers[i] = ContainSubstring(part)
	}
	return HaveField("Message", And(matchers...))
}

// haveTaint matches a Node.
func haveTaint(key string) types.GomegaMatcher {
	return HaveField("Spec.Taints", ContainElement(HaveField("Key", key)))
}

// beCordoned matches a Node.
func beCordoned() types.GomegaMatcher {
	return HaveField("Spec.Unschedulable", true)
}
