package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// apiClient is what drydock's reconcilers use of client.Client. controller-runtime's fake client has no cache that
// could lag, and takes every object through JSON, which ten thousand runs have no time for.
type apiClient struct {
	client.Client
	leader *leader
	// tables are the cache's, or the store's.
	tables *tables
}

func resource(o client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: kindOf(o).String()}
}

func assign(into, from client.Object) { reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem()) }

func (a apiClient) Get(_ context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if _, isNamespace := into.(*metav1.PartialObjectMetadata); isNamespace {
		return nil
	}
	o := a.tables.find(kindOf(into), key.Name)
	if o == nil {
		return apierrors.NewNotFound(resource(into), key.Name)
	}
	if o = a.leader.defect.misread(o); !slices.Contains(options, client.GetOption(client.UnsafeDisableDeepCopy)) {
		o = clone(o)
	}
	assign(into, o)
	return nil
}

func (a apiClient) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	var cluster string
	for _, option := range options {
		switch o := option.(type) {
		case client.MatchingFields:
			cluster = o["spec.clusterName"]
		case client.MatchingLabels:
			cluster = o[clusterv1.ClusterNameLabel]
		}
	}
	switch l := into.(type) {
	case *clusterv1.ClusterList:
		l.Items = items[clusterv1.Cluster](a, cluster)
	case *clusterv1.MachineDeploymentList:
		l.Items = items[clusterv1.MachineDeployment](a, cluster)
	case *clusterv1.MachineSetList:
		l.Items = items[clusterv1.MachineSet](a, cluster)
	case *clusterv1.MachineList:
		l.Items = items[clusterv1.Machine](a, cluster)
	case *v1alpha1.MaintenancePolicyList:
		l.Items = items[v1alpha1.MaintenancePolicy](a, cluster)
	case *v1alpha1.NodeMaintenanceList:
		l.Items = items[v1alpha1.NodeMaintenance](a, cluster)
	case *v1alpha1.NodeDrainList:
		l.Items = items[v1alpha1.NodeDrain](a, cluster)
	case *v1alpha1.ClusterMaintenanceList:
		l.Items = items[v1alpha1.ClusterMaintenance](a, cluster)
	case *clusterv1.MachinePoolList, *runtimev1.ExtensionConfigList:
	default:
		panic(fmt.Sprintf("the store has no %T", into))
	}
	return nil
}

// items returns the objects of a cluster, or of all if that is "".
func items[T any, P interface {
	*T
	client.Object
}](a apiClient, cluster string) []T {
	table := a.tables[kindOf(P(nil))]
	all := make([]T, 0, len(table))
	for _, o := range table {
		if cluster == "" || clusterOf(o) == cluster {
			all = append(all, *a.leader.defect.misread(o).(P))
		}
	}
	return all
}

func (a apiClient) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return a.leader.send(o, func(stored client.Object) (client.Object, error) {
		if stored != nil {
			return nil, apierrors.NewAlreadyExists(resource(o), o.GetName())
		}
		return clone(o), nil
	})
}

func (a apiClient) Delete(_ context.Context, o client.Object, options ...client.DeleteOption) error {
	must := (&client.DeleteOptions{}).ApplyOptions(options).Preconditions
	return a.leader.send(o, func(stored client.Object) (client.Object, error) {
		switch {
		case stored == nil:
			return nil, apierrors.NewNotFound(resource(o), o.GetName())
		case must != nil && (must.UID != nil && *must.UID != stored.GetUID() || must.ResourceVersion != nil && *must.ResourceVersion != stored.GetResourceVersion()):
			return nil, conflict(o)
		}
		return nil, nil
	})
}

func (a apiClient) Patch(_ context.Context, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return a.update(o, patch, false)
}

// update writes o, or applies a patch that may be nil, to either the status or the rest.
func (a apiClient) update(o client.Object, patch client.Patch, status bool) error {
	return a.leader.send(o, func(stored client.Object) (client.Object, error) {
		if stored == nil {
			return nil, apierrors.NewNotFound(resource(o), o.GetName())
		}
		next, err := patched(stored, o, patch)
		if err != nil {
			return nil, err
		}
		if next.GetResourceVersion() != stored.GetResourceVersion() {
			return nil, conflict(o)
		}
		rest, withStatus := next, stored
		if status {
			rest, withStatus = empty(stored), next
			assign(rest, stored)
		}
		field(rest, "Status").Set(field(withStatus, "Status"))
		return rest, nil
	})
}

func patched(stored, o client.Object, patch client.Patch) (client.Object, error) {
	if patch == nil || isLocked(patch) {
		return clone(o), nil
	}
	data, dataErr := patch.Data(o)
	document, err := json.Marshal(stored)
	if err := errors.Join(dataErr, err); err != nil {
		return nil, err
	}
	if patch.Type() == types.JSONPatchType {
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(data); err == nil {
			document, err = operations.Apply(document)
		}
	} else {
		document, err = jsonpatch.MergePatch(document, data)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	next := empty(stored)
	return next, json.Unmarshal(document, next)
}

// isLocked reports whether a patch is the difference from one resourceVersion, and names it. It does what an update does.
func isLocked(patch client.Patch) bool {
	options := reflect.Indirect(reflect.ValueOf(patch)).FieldByName("opts")
	return options.IsValid() && options.FieldByName("OptimisticLock").Bool()
}

func empty(like client.Object) client.Object {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
}

func conflict(o client.Object) error {
	return apierrors.NewConflict(resource(o), o.GetName(), errors.New("the object has been modified"))
}

func (a apiClient) Status() client.SubResourceWriter { return a.SubResource("status") }

func (a apiClient) SubResource(name string) client.SubResourceClient {
	return subresource{api: a, status: name == "status"}
}

// subresource is status, or scale, whose patch has the shape of one for the object.
type subresource struct {
	client.SubResourceClient
	api    apiClient
	status bool
}

func (s subresource) Update(_ context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.api.update(o, nil, s.status)
}

func (s subresource) Patch(_ context.Context, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.api.update(o, patch, s.status)
}
