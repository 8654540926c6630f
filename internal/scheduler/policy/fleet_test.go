package policy

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func TestWhichNamespacesAPolicyReaches(t *testing.T) {
	prod := &v1alpha1.LabelSelector{MatchLabels: labelMap{"env": "prod"}}
	for _, c := range []struct {
		name, in, fleet string
		selector        *v1alpha1.LabelSelector
		want            bool
	}{
		{"its own", "shop", "fleet", nil, true},
		{"no other", "other", "fleet", nil, false},
		{"no other, even from the fleet's namespace", "fleet", "fleet", nil, false},
		{"a selected one, from the fleet's namespace", "fleet", "fleet", prod, true},
		{"none that is not selected", "fleet", "fleet", &v1alpha1.LabelSelector{MatchLabels: labelMap{"env": "test"}}, false},
		{"no other, whatever a tenant selects", "other", "fleet", prod, false},
		{"no other without a fleet's namespace", "fleet", "", prod, false},
		{"a tenant's own, whatever it selects", "shop", "fleet", &v1alpha1.LabelSelector{MatchLabels: labelMap{"env": "test"}}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := selecting("rules", nil)
			p.Namespace, p.Spec.NamespaceSelector = c.in, c.selector
			NewWithT(t).Expect(Reaches(&p, "shop", labels.Set{"env": "prod"}, c.fleet)).To(Equal(c.want))
		})
	}
}
