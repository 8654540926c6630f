package sources

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const kind = "NodeMaintenance"

// apis are maintenance APIs, each with the version to read it in.
type apis map[schema.GroupResource]schema.GroupVersionResource

// finder runs Discovery. It keeps what it found and the document's ETag, never the document, so a
// cluster whose APIs have not changed costs one empty answer.
//
// client-go cannot do that. Its Discovery client shows no ETag, and its cached ones keep the document, which
// the one that revalidates it also decodes anew. Decoding takes ten times the processor time of an empty
// answer, and for every cluster at every interval it would double what an idle fleet costs.
type finder struct {
	config *rest.Config
	http   *http.Client

	etag  string
	found apis
}

func (f *finder) find(ctx context.Context) (apis, error) {
	if current, err := f.readAggregated(ctx); current || err != nil {
		return f.found, err
	}
	// The Discovery client takes no context.
	bounded := *f.http
	bounded.Timeout = callTimeout
	client, err := discovery.NewDiscoveryClientForConfigAndClient(f.config, &bounded)
	if err != nil {
		return nil, err
	}
	groups, resources, err := client.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	f.etag, f.found = "", maintenanceAPIs(groups, resources)
	return f.found, nil
}

// readAggregated brings found up to date from the aggregated Discovery document, and reports whether it could. Any
// other answer, a refusal included, is left to the Discovery client.
func (f *finder) readAggregated(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	server, _, err := rest.DefaultServerUrlFor(f.config)
	if err != nil {
		return false, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("apis").String(), http.NoBody)
	if err != nil {
		return false, err
	}
	req.Header.Set("Accept", discovery.AcceptV2+","+discovery.AcceptV1)
	if f.etag != "" {
		req.Header.Set("If-None-Match", f.etag)
	}
	resp, err := f.http.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close() //nolint:errcheck // Nothing was written.
	if resp.StatusCode == http.StatusNotModified && f.etag != "" {
		return true, nil
	}
	aggregated, _ := discovery.ContentTypeIsGVK(resp.Header.Get("Content-Type"), apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList"))
	if resp.StatusCode != http.StatusOK || !aggregated {
		return false, nil
	}
	var document apidiscoveryv2.APIGroupDiscoveryList
	if err := json.NewDecoder(resp.Body).Decode(&document); err != nil {
		return false, err
	}
	list, resources, _ := discovery.SplitGroupsAndResources(document)
	groups := make([]*metav1.APIGroup, len(list.Groups))
	for i := range list.Groups {
		groups[i] = &list.Groups[i]
	}
	f.etag, f.found = resp.Header.Get("ETag"), maintenanceAPIs(groups, slices.Collect(maps.Values(resources)))
	return true, nil
}

// maintenanceAPIs picks out other tools' NodeMaintenance kinds, each in a version whose shape is known
// by name if there is one, and otherwise in the one that the server prefers.
func maintenanceAPIs(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) apis {
	resources := make(map[string][]metav1.APIResource, len(lists))
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	found := apis{}
	for _, group := range groups {
		if group.Name == v1alpha1.GroupVersion.Group {
			continue
		}
		for _, version := range group.Versions {
			for _, resource := range resources[version.GroupVersion] {
				if resource.Kind != kind || strings.Contains(resource.Name, "/") {
					continue
				}
				api := schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: resource.Name}
				if _, seen := found[api.GroupResource()]; !seen || shapes[api.GroupVersion()] != nil {
					found[api.GroupResource()] = api
				}
			}
		}
	}
	return found
}
