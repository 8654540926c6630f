package kube

import (
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReplacePatch sets a top-level field whatever the resourceVersion, which the writers of the other fields move.
// It applies to the object with that UID only, never to a later one of its name.
func ReplacePatch[T any](uid types.UID, field string, value T) (client.Patch, error) {
	data, err := json.Marshal([]jsonpatch.Operation{
		{Operation: "test", Path: "/metadata/uid", Value: uid},
		{Operation: "add", Path: "/" + field, Value: value},
	})
	return client.RawPatch(types.JSONPatchType, data), err
}
