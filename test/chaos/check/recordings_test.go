package check_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/chaos/check"
)

// The recordings are of the manager of 097b4ea in the lab, which had each of these faults.
func TestRecordedFaults(t *testing.T) {
	for name, want := range map[string]struct {
		rule check.Rule
		what string
	}{
		"switched-off":       {check.Destruction, "was out for NodeMaintenance work"},
		"late-pod-forced":    {check.Destruction, "on the timeout of a drain that had finished"},
		"late-pod-given-up":  {check.Waits, "stays out for NodeMaintenance work, which has given up"},
		"volume-attached":    {check.Destruction, "of a pod that had left was attached"},
		"namesake-forced":    {check.Destruction, "on a force that was meant for another pod of that name"},
		"unrepaired-sibling": {check.Destruction, "for a failed one that nobody will repair"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
			g.Expect(err).NotTo(HaveOccurred())
			events, end, err := check.Decode(data)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(check.Judge(events, end, check.Limits{MaxDraining: 1, MaxUnavailable: 2, Patience: 30 * time.Second})).To(
				HaveField("Violations", ConsistOf(And(HaveField("Rule", want.rule), HaveField("What", ContainSubstring(want.what))))))
		})
	}
}
