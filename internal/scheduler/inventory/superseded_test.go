package inventory

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestSuperseded(t *testing.T) {
	type spec = clusterv1.MachineSpec
	tested := sets.New[string]()
	for field, tc := range map[string]struct {
		change func(*spec)
		want   bool
	}{
		"nothing":                      {func(*spec) {}, false},
		"Version":                      {func(s *spec) { s.Version += "+build" }, true},
		"FailureDomain":                {func(s *spec) { s.FailureDomain = "b" }, true},
		"InfrastructureRef.Name":       {func(s *spec) { s.InfrastructureRef.Name = "b" }, true},
		"InfrastructureRef.Kind":       {func(s *spec) { s.InfrastructureRef.Kind = "B" }, true},
		"InfrastructureRef.APIGroup":   {func(s *spec) { s.InfrastructureRef.APIGroup = "b" }, true},
		"Bootstrap.ConfigRef":          {func(s *spec) { s.Bootstrap.ConfigRef.Name = "b" }, true},
		"Bootstrap.DataSecretName":     {func(s *spec) { s.Bootstrap.DataSecretName = new("b") }, true},
		"Bootstrap.DataSecretName=nil": {func(s *spec) { s.Bootstrap.DataSecretName = nil }, true},
		"ClusterName":                  {func(s *spec) { s.ClusterName = "b" }, false},
		"ProviderID":                   {func(s *spec) { s.ProviderID = "b" }, false},
		"MinReadySeconds":              {func(s *spec) { s.MinReadySeconds = new(int32(1)) }, false},
		"ReadinessGates":               {func(s *spec) { s.ReadinessGates = []clusterv1.MachineReadinessGate{{ConditionType: "B"}} }, false},
		"Deletion":                     {func(s *spec) { s.Deletion.NodeDrainTimeoutSeconds = new(int32(1)) }, false},
		"Taints":                       {func(s *spec) { s.Taints = []clusterv1.MachineTaint{{Key: "b"}} }, false},
	} {
		tested.Insert(strings.Split(field, ".")[0])
		t.Run(field, func(t *testing.T) {
			set, deployment := &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}
			set.Spec.Template.Spec = spec{Version: "v1.33.0", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("a")}}
			set.Spec.Template.DeepCopyInto(&deployment.Spec.Template)
			set.Spec.Template.Labels = map[string]string{clusterv1.MachineDeploymentUniqueLabel: "hash"}
			deployment.Spec.Template.Annotations = map[string]string{"team": "a"}
			tc.change(&deployment.Spec.Template.Spec)
			NewWithT(t).Expect(superseded(set, deployment)).To(Equal(tc.want))
		})
	}
	for field := range reflect.TypeFor[spec]().Fields() {
		NewWithT(t).Expect(tested).To(HaveKey(field.Name), "Cluster API has a new field: see whether its MachineTemplateUpToDate rolls for it")
	}
}
