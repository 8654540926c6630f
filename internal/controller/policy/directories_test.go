package policy

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/wave"
)

func TestWavesAreWorkedOutAgainOnlyAfterAChange(t *testing.T) {
	read := func() wave.Objects {
		return wave.Objects{
			Policies:   []v1alpha1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{UID: "p", Generation: 1, ResourceVersion: "1"}}},
			Clusters:   []clusterv1.Cluster{{ObjectMeta: metav1.ObjectMeta{UID: "c", ResourceVersion: "1"}}},
			Namespaces: map[string]labels.Set{"team": {"tier": "test"}},
		}
	}
	for name, tc := range map[string]struct {
		change func(*wave.Objects)
		kept   bool
	}{
		"a policy's status":    {func(o *wave.Objects) { o.Policies[0].ResourceVersion = "2" }, true},
		"a policy's spec":      {func(o *wave.Objects) { o.Policies[0].Generation++ }, false},
		"a policy made anew":   {func(o *wave.Objects) { o.Policies[0].UID = "q" }, false},
		"a Cluster":            {func(o *wave.Objects) { o.Clusters[0].ResourceVersion = "2" }, false},
		"a Cluster gone":       {func(o *wave.Objects) { o.Clusters = nil }, false},
		"a namespace's labels": {func(o *wave.Objects) { o.Namespaces["team"]["tier"] = "prod" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			var d directories
			before, changed := d.of(read()), read()
			tc.change(&changed)
			NewWithT(t).Expect(d.of(changed) == before).To(Equal(tc.kept))
		})
	}
}
