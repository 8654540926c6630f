// Package topology is the external patch that gives a ClusterClass the variable "drydock". Its policy
// changes no template; its gracefulShutdown is patched into the kubeadm templates. The answers depend
// on the request alone, because any change in them rolls machines.
package topology

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/cluster-api/exp/runtime/server"
	"sigs.k8s.io/cluster-api/exp/runtime/topologymutation"

	"github.com/capi-drydock/drydock/internal/text"
)

// maxMessage bounds a refusal, which lands in a condition of the Cluster.
const maxMessage = 1024

// Handlers returns the three handlers of the patch. Their names end in a version: patches that differ
// for the same input need new names, so that each ClusterClass chooses when its machines roll.
func Handlers() []server.ExtensionHandler {
	return []server.ExtensionHandler{
		{Hook: runtimehooksv1.DiscoverVariables, Name: "drydock-discover-variables-v1", HandlerFunc: discoverVariables},
		{Hook: runtimehooksv1.GeneratePatches, Name: "drydock-generate-patches-v1", HandlerFunc: generatePatches},
		{Hook: runtimehooksv1.ValidateTopology, Name: "drydock-validate-topology-v1", HandlerFunc: validateTopology},
	}
}

func discoverVariables(_ context.Context, _ *runtimehooksv1.DiscoverVariablesRequest, resp *runtimehooksv1.DiscoverVariablesResponse) {
	variable, err := definition()
	if err == nil {
		resp.Variables = append(resp.Variables, variable)
	}
	answer(resp, err)
}

func generatePatches(ctx context.Context, req *runtimehooksv1.GeneratePatchesRequest, resp *runtimehooksv1.GeneratePatchesResponse) {
	// ValidateTopology is sent the variables of the ClusterClass's last patch, which need not be this one.
	var overrides [][]runtimehooksv1.Variable
	for _, item := range req.Items {
		overrides = append(overrides, item.Variables)
	}
	if err := checkVariables(req.Variables, overrides); err != nil {
		answer(resp, err)
		return
	}

	// Typed templates would lose the fields that a newer Cluster API adds. And unlike a JSON patch, a
	// merge patch comes out in the same order every time.
	topologymutation.WalkTemplates(ctx, unstructured.UnstructuredJSONScheme, req, resp, patchTemplate,
		topologymutation.PatchFormat{Format: runtimehooksv1.JSONMergePatchType}, topologymutation.FailForUnknownTypes{})
	resp.Items = slices.DeleteFunc(resp.Items, func(item runtimehooksv1.GeneratePatchesResponseItem) bool {
		return string(item.Patch) == "{}"
	})
	resp.Message = text.Clip(resp.Message, maxMessage)
}

func patchTemplate(_ context.Context, obj runtime.Object, variables map[string]apiextensionsv1.JSON, _ runtimehooksv1.HolderReference) error {
	v, err := read(variables)
	if err != nil || v.GracefulShutdown == nil {
		return err
	}
	if template, ok := asKubeadmTemplate(obj); ok {
		return template.addGracefulShutdown(v.GracefulShutdown)
	}
	return nil
}

func validateTopology(_ context.Context, req *runtimehooksv1.ValidateTopologyRequest, resp *runtimehooksv1.ValidateTopologyResponse) {
	var overrides [][]runtimehooksv1.Variable
	for _, item := range req.Items {
		if item == nil {
			continue
		}
		overrides = append(overrides, item.Variables)
		if err := checkTemplate(item.Object.Raw); err != nil {
			answer(resp, err)
			return
		}
	}
	answer(resp, checkVariables(req.Variables, overrides))
}

func checkTemplate(raw []byte) error {
	obj, err := runtime.Decode(unstructured.UnstructuredJSONScheme, raw)
	if err != nil {
		return err
	}
	if template, ok := asKubeadmTemplate(obj); ok {
		return template.checkKubeletPatch()
	}
	return nil
}

func answer(resp runtimehooksv1.ResponseObject, err error) {
	if err != nil {
		resp.SetStatus(runtimehooksv1.ResponseStatusFailure)
		resp.SetMessage(text.Clip(err.Error(), maxMessage))
		return
	}
	resp.SetStatus(runtimehooksv1.ResponseStatusSuccess)
}
