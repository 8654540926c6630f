package provider

import (
	"context"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// object is one of the provider's objects, with its fields read.
type object struct {
	*unstructured.Unstructured
	fields
}

type fields struct {
	Spec   Spec   `json:"spec,omitzero"`
	Status status `json:"status,omitzero"`
}

func parse(u *unstructured.Unstructured) (object, error) {
	o := object{Unstructured: u}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &o.fields)
	return o, err
}

func toMap(spec *Spec) map[string]any {
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	utilruntime.Must(err) // Every Spec converts.
	return converted
}

// SetSpec writes the fields that are set in spec, and leaves the others.
func SetSpec(ctx context.Context, c client.Client, o client.Object, spec Spec) error {
	patch, err := json.Marshal(fields{Spec: spec})
	if err != nil {
		return err
	}
	return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch))
}

func (p *Provider) setStatus(ctx context.Context, o object, s status) error {
	if reflect.DeepEqual(o.Status, s) {
		return nil
	}
	patch, err := json.Marshal(fields{Status: s})
	if err != nil {
		return err
	}
	return p.management.Status().Patch(ctx, o.Unstructured, client.RawPatch(types.MergePatchType, patch))
}
