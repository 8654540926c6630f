package sources

import (
	"context"
	"io"
	"net/http"
	"strings"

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
	// The tag is taken first: if the document changes in between, it is merely read again next time.
	etag, err := f.tag(ctx)
	if err != nil {
		return nil, err
	}
	if etag != "" && etag == f.etag {
		return f.found, nil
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
	f.etag, f.found = etag, maintenanceAPIs(groups, resources)
	return f.found, nil
}

// tag returns the ETag of the aggregated Discovery document. Any answer without one, a refusal included,
// is left to the Discovery client.
func (f *finder) tag(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	server, _, err := rest.DefaultServerUrlFor(f.config)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("apis").String(), http.NoBody)
	if err != nil {
		return "", err
	}
	req.Header.Set("Accept", discovery.AcceptV2+","+discovery.AcceptV1)
	if f.etag != "" {
		req.Header.Set("If-None-Match", f.etag)
	}
	resp, err := f.http.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close() //nolint:errcheck // Nothing was written.
	switch resp.StatusCode {
	case http.StatusNotModified:
		return f.etag, nil
	case http.StatusOK:
		// Reading to the end keeps the connection.
		_, err = io.Copy(io.Discard, resp.Body)
		return resp.Header.Get("ETag"), err
	}
	return "", nil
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
