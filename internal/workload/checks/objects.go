package checks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxObjects is how many objects one check may match. It is the number of nodes that Kubernetes supports.
const maxObjects = 5000

const narrow = "narrow the check with namespace, name or selector"

// objects evaluates an ObjectsCheck that is valid.
type objects struct {
	api   clients
	check v1alpha1.ObjectsCheck
	// resource is the check's kind as the cluster serves it. It is looked up again after an error.
	resource *metav1.APIResource
}

func (o *objects) evaluate(ctx context.Context, _ state.Baseline) outcome {
	found, err := o.visit(ctx)
	if err != nil {
		o.resource = nil
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return unknown("%s of %s is too large to read, with more than %d MiB in %d objects; %s", o.check.Kind, o.check.APIVersion, maxPageBytes>>20, pageSize, narrow)
		}
		return unknown("%s of %s cannot be checked: %s", o.check.Kind, o.check.APIVersion, cause(err))
	}
	switch kind := o.resource.Kind; {
	case len(found.untrue) > 0:
		return failed("The expression is false for %s %s", kind, text.List(found.untrue, maxNamed))
	case found.problem != nil:
		return unknown("The expression has no result for %s %s: %v", kind, found.undecided, found.problem)
	case found.matches == 0:
		return unknown("No %s matches%s; at least one must", kind, o.scope())
	}
	return passed()
}

// findings are what an expression gives for some objects.
type findings struct {
	matches int
	cost    uint64
	untrue  []string
	// undecided is the first object for which it has no result, because of problem.
	undecided string
	problem   error
}

func (o *objects) visit(ctx context.Context) (findings, error) {
	var found findings
	expression, err := compile(o.check.Expression)
	if err != nil {
		return found, err
	}
	selector, err := o.check.Selector.Selector()
	if err != nil {
		return found, err
	}
	if o.resource == nil {
		if o.resource, err = o.resolve(ctx); err != nil {
			return found, err
		}
	}
	options := metav1.ListOptions{LabelSelector: selector.String()}
	if o.check.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", o.check.Name).String()
	}
	resource := schema.GroupVersionResource{Group: o.resource.Group, Version: o.resource.Version, Resource: o.resource.Name}
	err = each(ctx, o.api.dynamic.Resource(resource).Namespace(o.check.Namespace).List, options, func(object *unstructured.Unstructured) error {
		if found.matches++; found.matches > maxObjects {
			return fmt.Errorf("more than %d objects match; %s", maxObjects, narrow)
		}
		holds, cost, err := expression.holds(ctx, object)
		if found.cost += cost; found.cost > celconfig.RuntimeCELCostBudget {
			return fmt.Errorf("the expression exceeds the cost limit for all objects together; simplify it, or %s", narrow)
		}
		switch name := path.Join(object.GetNamespace(), object.GetName()); {
		case err == nil && !holds:
			found.untrue = append(found.untrue, name)
		case err != nil && found.problem == nil:
			found.undecided, found.problem = name, err
		}
		return ctx.Err()
	})
	slices.Sort(found.untrue)
	return found, err
}

// resolve finds the check's kind as kubectl would: in any letter case, by its plural, or by a short name.
func (o *objects) resolve(ctx context.Context) (*metav1.APIResource, error) {
	version, err := schema.ParseGroupVersion(o.check.APIVersion)
	if err != nil {
		return nil, err
	}
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	err = o.api.typed.Discovery().RESTClient().Get().AbsPath(root, o.check.APIVersion).Do(ctx).Into(&served)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the cluster does not serve that apiVersion; see kubectl api-resources")
	} else if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		isSubresource := strings.Contains(r.Name, "/")
		return !isSubresource && slices.ContainsFunc(append([]string{r.Kind, r.Name}, r.ShortNames...), func(name string) bool {
			return strings.EqualFold(name, o.check.Kind)
		})
	})
	if i < 0 {
		return nil, errors.New("the cluster has no such kind in that apiVersion; see kubectl api-resources")
	}
	resource := served.APIResources[i]
	resource.Group, resource.Version = version.Group, version.Version
	switch {
	case isSecret(resource.Kind) || isSecret(resource.Name):
		return nil, errSecrets
	case !slices.Contains(resource.Verbs, "list"):
		return nil, errors.New("that kind cannot be listed")
	case !resource.Namespaced && o.check.Namespace != "":
		return nil, errors.New("that kind has no namespaces; remove namespace from the check")
	}
	return &resource, nil
}

// scope repeats how the check narrows its objects.
func (o *objects) scope() string {
	var parts []string
	if o.check.Namespace != "" {
		parts = append(parts, " namespace "+o.check.Namespace)
	}
	if o.check.Name != "" {
		parts = append(parts, " name "+o.check.Name)
	}
	if selector, err := o.check.Selector.Selector(); err == nil && !selector.Empty() {
		parts = append(parts, " selector "+selector.String())
	}
	return strings.Join(parts, ",")
}
