package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

var (
	templated = sets.New("deployments", "replicasets", "statefulsets", "daemonsets", "jobs")
	// private resources are listed only in the view that they were created through.
	private = templated.Clone().Insert("nodes", "pods", "poddisruptionbudgets", "nodemaintenances")
	// labelled resources also include the shared ones that must be found again to clean up.
	labelled = private.Clone().Insert("namespaces", "persistentvolumes", "volumeattachments")
)

// View makes one API server look like many clusters. What is created through a view gets its labels,
// its pods run only on nodes with those labels, and its lists and watches show nothing else.
type View map[string]string

// Wrap applies the view to every request, and suits rest.Config.Wrap.
func (v View) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		r := describe(req)
		req = req.Clone(req.Context())
		applies := strings.HasPrefix(req.Header.Get("Content-Type"), string(types.ApplyYAMLPatchType))
		switch {
		case r.Subresource != "":
		case private.Has(r.Resource) && (r.Verb == "list" || r.Verb == "watch" || r.Verb == "deletecollection"):
			v.narrow(req)
		case labelled.Has(r.Resource) && (r.Verb == "create" || r.Verb == "update" || applies):
			if err := v.claim(req, r); err != nil {
				return nil, fmt.Errorf("labelling the body of %s: %w", r, err)
			}
		}
		return next.RoundTrip(req)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (v View) narrow(req *http.Request) {
	query, selector := req.URL.Query(), labels.Set(v).String()
	if own := query.Get("labelSelector"); own != "" {
		selector = own + "," + selector
	}
	query.Set("labelSelector", selector)
	req.URL.RawQuery = query.Encode()
}

func (v View) claim(req *http.Request, r Request) error {
	object, err := readObject(req)
	if err != nil {
		return err
	}
	paths := [][]string{{"metadata", "labels"}}
	switch {
	case templated.Has(r.Resource):
		paths = append(paths, []string{"spec", "template", "metadata", "labels"}, []string{"spec", "template", "spec", "nodeSelector"})
	case r.Resource == "pods" && r.Verb == "create":
		paths = append(paths, []string{"spec", "nodeSelector"})
	}
	for _, path := range paths {
		values, _, err := unstructured.NestedNullCoercingStringMap(object.Object, path...)
		if err != nil {
			return err
		}
		merged := maps.Clone(v)
		maps.Copy(merged, values)
		if err := unstructured.SetNestedStringMap(object.Object, merged, path...); err != nil {
			return err
		}
	}
	body, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	if r.Verb != "patch" {
		req.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	req.ContentLength = int64(len(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, err = req.GetBody()
	return err
}

func readObject(req *http.Request) (*unstructured.Unstructured, error) {
	if req.Body == nil {
		return nil, errors.New("it is empty")
	}
	body, err := io.ReadAll(req.Body)
	if err := errors.Join(err, req.Body.Close()); err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if req.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		return object, yaml.Unmarshal(body, &object.Object)
	}
	typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(*kind)
	return object, nil
}

// Labelled says whether a resource's objects get a view's labels.
func Labelled(resource string) bool {
	return labelled.Has(resource)
}
