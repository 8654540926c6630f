package topology

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/cluster-api/exp/runtime/topologymutation"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/scheduler/policy"
)

const (
	periodTooShort   = "must be at least 1s"
	criticalTooShort = "must be 0s or at least 1s"
	criticalTooLong  = "must not be longer than period"
)

// value is a value of the variable.
type value struct {
	Policy           *v1alpha1.MaintenanceRules `json:"policy"`
	GracefulShutdown *gracefulShutdown          `json:"gracefulShutdown"`
}

type gracefulShutdown struct {
	Period             v1alpha1.Duration `json:"period"`
	CriticalPodsPeriod v1alpha1.Duration `json:"criticalPodsPeriod"`
}

// read returns the variable's value, which is empty if it is unset.
func read(variables map[string]apiextensionsv1.JSON) (value, error) {
	var v value
	raw := variables[v1alpha1.VariableName].Raw
	if len(raw) == 0 {
		return v, nil
	}
	err := json.Unmarshal(raw, &v)
	return v, err
}

// kubeletPatch spells durations one way, so that changing 60s to 1m rolls nothing.
func (g *gracefulShutdown) kubeletPatch() string {
	period, _ := g.Period.Value()
	critical, _ := g.CriticalPodsPeriod.Value()
	return fmt.Sprintf("shutdownGracePeriod: %s\nshutdownGracePeriodCriticalPods: %s\n", period, critical)
}

// problem repeats the schema's rules, which Cluster API skips while a ClusterClass is missing or not reconciled.
func (g *gracefulShutdown) problem() string {
	period, _ := g.Period.Value()
	critical, ok := g.CriticalPodsPeriod.Value()
	switch {
	case period < time.Second:
		return "period: " + periodTooShort
	case !ok && g.CriticalPodsPeriod != "", critical != 0 && critical < time.Second:
		return "criticalPodsPeriod: " + criticalTooShort
	case critical > period:
		return "criticalPodsPeriod: " + criticalTooLong
	}
	return ""
}

// checkVariables returns every wrong value, with its path in the Cluster. Each template has a list of
// variables of its own, which holds the overrides of its group.
func checkVariables(global []runtimehooksv1.Variable, perTemplate [][]runtimehooksv1.Variable) error {
	variables := topologymutation.ToMap(global)
	cluster := builtins(variables).Cluster
	upgrading := false
	var problems []string
	for _, list := range perTemplate {
		overrides := topologymutation.ToMap(list)
		group, version := groupOf(builtins(overrides))
		upgrading = upgrading || version != "" && cluster != nil && cluster.Topology != nil && version != cluster.Topology.Version

		path := fmt.Sprintf("spec.topology%s.variables.overrides[%s].value", group, v1alpha1.VariableName)
		v, found := checkValue(path, overrides)
		problems = append(problems, found...)
		if v.Policy != nil {
			problems = append(problems, path+".policy: has no effect in an override; set it in spec.topology.variables, with a budget's nodeSelector for one group's nodes")
		}
	}

	path := fmt.Sprintf("spec.topology.variables[%s].value", v1alpha1.VariableName)
	v, found := checkValue(path, variables)
	problems = append(problems, found...)
	// A refusal stops the topology controller, and a cluster that is stuck in an upgrade cannot replace a
	// broken machine. An unreadable policy holds the upgrade anyway, in a way that leaves room for repair.
	if v.Policy != nil && !upgrading {
		for _, problem := range policy.ReadRules(policy.VariablePolicy, *v.Policy).Problems {
			problems = append(problems, path+".policy."+problem)
		}
	}

	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems) // Templates come in any order, and several to a group.
	return errors.New(strings.Join(slices.Compact(problems), "; "))
}

func checkValue(path string, variables map[string]apiextensionsv1.JSON) (value, []string) {
	v, err := read(variables)
	if err != nil {
		return value{}, []string{fmt.Sprintf("%s: %v", path, err)}
	}
	if g := v.GracefulShutdown; g != nil && g.problem() != "" {
		return v, []string{path + ".gracefulShutdown." + g.problem()}
	}
	return v, nil
}

func builtins(variables map[string]apiextensionsv1.JSON) runtimehooksv1.Builtins {
	var b runtimehooksv1.Builtins
	if topologymutation.GetObjectVariableInto(variables, runtimehooksv1.BuiltinsName, &b) != nil {
		return runtimehooksv1.Builtins{} // The infrastructure cluster's template has none.
	}
	return b
}

// groupOf returns where in spec.topology a template's group is, and the version that it is to have now.
func groupOf(b runtimehooksv1.Builtins) (path, version string) {
	switch {
	case b.MachineDeployment != nil:
		return ".workers.machineDeployments[" + b.MachineDeployment.TopologyName + "]", b.MachineDeployment.Version
	case b.MachinePool != nil:
		return ".workers.machinePools[" + b.MachinePool.TopologyName + "]", b.MachinePool.Version
	case b.ControlPlane != nil:
		return ".controlPlane", b.ControlPlane.Version
	}
	return "", ""
}
