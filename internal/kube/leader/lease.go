package leader

import (
	"crypto/sha256"
	"fmt"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// LeaseName returns the name of the Lease of the installation that runs with that --namespace and
// --watch-filter. Each shard has a leader of its own.
func LeaseName(namespace, watchFilter string) string {
	if namespace == "" && watchFilter == "" {
		return "drydock"
	}
	sum := sha256.Sum256([]byte(namespace + "/" + watchFilter))
	return fmt.Sprintf("drydock-%x", sum[:5])
}

// IsLastTerm reports whether a status's observedBy is the last term that a Lease records, ended or not.
func IsLastTerm(lease *coordinationv1.Lease, observedBy string) bool {
	// A leader that shuts down clears its name, and leaves the number of its term.
	return strings.HasSuffix(observedBy, term(ptr.Deref(lease.Spec.HolderIdentity, ""), int(ptr.Deref(lease.Spec.LeaseTransitions, 0))))
}
