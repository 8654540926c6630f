package sources

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestMaintenanceAPIs(t *testing.T) {
	var (
		groups []*metav1.APIGroup
		lists  []*metav1.APIResourceList
	)
	serve := func(name, kind string, versions ...string) {
		group := &metav1.APIGroup{Name: name}
		for _, version := range versions {
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + version, Version: version})
			lists = append(lists, &metav1.APIResourceList{GroupVersion: name + "/" + version, APIResources: []metav1.APIResource{
				{Name: "things", Kind: kind}, {Name: "things/status", Kind: kind},
			}})
		}
		groups = append(groups, group)
	}
	serve("drydock.dev", "NodeMaintenance", "v1alpha1")
	serve("unrelated.example", "Maintenance", "v1")
	serve("nodemaintenance.medik8s.io", "NodeMaintenance", "v1", "v1beta1", "v1alpha1")
	serve("other.example", "NodeMaintenance", "v2", "v1")

	NewWithT(t).Expect(slices.Collect(maps.Values(maintenanceAPIs(groups, lists)))).To(ConsistOf(
		schema.GroupVersionResource{Group: "nodemaintenance.medik8s.io", Version: "v1beta1", Resource: "things"},
		schema.GroupVersionResource{Group: "other.example", Version: "v2", Resource: "things"},
	))
}
