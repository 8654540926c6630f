// Package policy decides which policies apply to a cluster and what they amount to together. Where
// they differ, the most cautious wins; a rule that cannot be read becomes a problem that holds.
package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// VariablePolicy is the name under which the ClusterClass variable's policy is listed. No object can
// have it.
const VariablePolicy = "variable:" + v1alpha1.VariableName

// MaxPolicies is how many MaintenancePolicies are read for one cluster. Every pass and hook reads them anew.
const MaxPolicies = 100

// Policy is one policy, read and checked.
type Policy struct {
	Name string
	// Object is nil for the ClusterClass variable's.
	Object   *v1alpha1.MaintenancePolicy
	Rules    v1alpha1.MaintenanceRules
	Calendar Calendar
	Budgets  []Budget
	// Problems are the rules that cannot be read, each with its field path.
	Problems []string
	// unread is whether it is past MaxPolicies, and so has neither its Calendar nor its Budgets.
	unread bool
}

// Budget is a budget whose selector has been read.
type Budget struct {
	v1alpha1.Budget
	// Name says where it comes from, for messages.
	Name  string
	Nodes labels.Selector
}

// Read checks a MaintenancePolicy.
func Read(p *v1alpha1.MaintenancePolicy) Policy { return read(p.Name, p) }

func read(name string, p *v1alpha1.MaintenancePolicy) Policy {
	policy := ReadRules(name, p.Spec.MaintenanceRules)
	policy.Object = p
	if _, err := p.Spec.NamespaceSelector.Selector(); err != nil {
		policy.Problems = append(policy.Problems, fmt.Sprintf("namespaceSelector: %v", err))
	}
	if _, err := p.Spec.ClusterSelector.Selector(); err != nil {
		policy.Problems = append(policy.Problems, fmt.Sprintf("clusterSelector: %v", err))
	}
	return policy
}

// ReadRules checks the rules of a policy with the given name.
func ReadRules(name string, rules v1alpha1.MaintenanceRules) Policy {
	p := Policy{Name: name, Rules: rules}
	p.Calendar, p.Problems = readCalendar(name, rules)
	p.Problems = append(p.Problems, gateProblems(rules)...)
	for i, b := range rules.Budgets {
		nodes, err := b.NodeSelector.Selector()
		if err != nil {
			p.Problems = append(p.Problems, fmt.Sprintf("budgets[%d].nodeSelector: %v", i, err))
			nodes = labels.Everything()
		}
		p.Budgets = append(p.Budgets, Budget{Budget: b, Name: fmt.Sprintf("budgets[%d] of %s", i, Describe(name)), Nodes: nodes})
	}
	return p
}

// Describe names a policy in a message.
func Describe(name string) string {
	if name == VariablePolicy {
		return "the policy in variable " + v1alpha1.VariableName
	}
	return "MaintenancePolicy " + name
}

// Selects reports whether a policy applies to a Cluster of a namespace that it reaches.
func Selects(p *v1alpha1.MaintenancePolicy, cluster *clusterv1.Cluster) bool {
	return p.DeletionTimestamp.IsZero() && mayMatch(&p.Spec.ClusterSelector, cluster.Labels)
}

// mayMatch counts a requirement that cannot be read as met, so that the clusters which a policy may have meant are held.
func mayMatch(s *v1alpha1.LabelSelector, have labels.Set) bool {
	if selector, err := s.Selector(); err == nil {
		return selector.Matches(have)
	}
	met := func(part v1alpha1.LabelSelector) bool {
		selector, err := part.Selector()
		return err != nil || selector.Matches(have)
	}
	for key, value := range s.MatchLabels {
		if !met(v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{key: value}}) {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(r v1alpha1.LabelRequirement) bool {
		return !met(v1alpha1.LabelSelector{MatchExpressions: []v1alpha1.LabelRequirement{r}})
	})
}

// NameFor returns the name of a policy or cluster as it is shown in a namespace.
func NameFor(object metav1.Object, namespace string) string {
	if object.GetNamespace() == namespace {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}

// For returns the policies that apply to a cluster, by name: those that reach its namespace and select it,
// and the one in its ClusterClass variable.
func For(cluster *clusterv1.Cluster, policies []v1alpha1.MaintenancePolicy) Set {
	var selecting []*v1alpha1.MaintenancePolicy
	for i := range policies {
		if p := &policies[i]; Selects(p, cluster) {
			selecting = append(selecting, p)
		}
	}
	slices.SortFunc(selecting, func(a, b *v1alpha1.MaintenancePolicy) int { return strings.Compare(a.Name, b.Name) })
	var set Set
	for i, p := range selecting {
		if i < MaxPolicies {
			set = append(set, read(NameFor(p, cluster.Namespace), p))
		} else {
			set = append(set, Policy{Name: NameFor(p, cluster.Namespace), Rules: p.Spec.MaintenanceRules, unread: true})
		}
	}
	if p, ok := fromVariable(cluster); ok {
		set = append(set, p)
	}
	return set
}

func fromVariable(cluster *clusterv1.Cluster) (Policy, bool) {
	rules, set, err := variableRules(cluster)
	switch {
	case !set:
		return Policy{}, false
	case err != nil:
		return Policy{Name: VariablePolicy, Problems: []string{err.Error()}}, true
	default:
		return ReadRules(VariablePolicy, rules), true
	}
}

// VariableRules returns the policy in a Cluster's variable, if it has one that can be read.
func VariableRules(cluster *clusterv1.Cluster) (v1alpha1.MaintenanceRules, bool) {
	rules, set, err := variableRules(cluster)
	return rules, set && err == nil
}

func variableRules(cluster *clusterv1.Cluster) (rules v1alpha1.MaintenanceRules, set bool, err error) {
	for _, variable := range cluster.Spec.Topology.Variables {
		if variable.Name != v1alpha1.VariableName {
			continue
		}
		// A ClusterClass may define a variable of this name for something else.
		var value struct {
			Policy json.RawMessage `json:"policy"`
		}
		if json.Unmarshal(variable.Value.Raw, &value) != nil || len(value.Policy) == 0 || string(value.Policy) == "null" {
			break
		}
		err = json.Unmarshal(value.Policy, &rules)
		return rules, true, err
	}
	return rules, false, nil
}
