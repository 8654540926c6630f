package proxy

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Request is one call to an API server.
type Request struct {
	// Verb is the one that RBAC uses: get, list, watch, create, update, patch, delete, deletecollection.
	Verb string
	// Resource is empty for discovery and health checks, which have only a Path.
	Group, Resource, Subresource string
	Namespace, Name              string
	Path                         string
	UserAgent                    string
	// Status is 0 until the answer has begun, and stays so if there is none.
	Status int
	// Injected is true when a Fault answered in place of the API server.
	Injected bool
	// Time is when the request came, and AnsweredAt when its answer began. A Fault may delay it between the two.
	Time, AnsweredAt time.Time
}

func (r Request) String() string {
	what := r.Path
	if r.Resource != "" {
		what = strings.TrimSpace(path.Join(r.Resource, r.Subresource) + " " + path.Join(r.Namespace, r.Name))
	}
	return fmt.Sprintf("%s %s (%d)", r.Verb, what, r.Status)
}

var (
	requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	writeVerbs  = sets.New("create", "update", "patch", "delete", "deletecollection")
)

func describe(req *http.Request) Request {
	r := Request{Verb: strings.ToLower(req.Method), Path: req.URL.Path, UserAgent: req.UserAgent(), Time: time.Now()}
	// What cannot be parsed is forwarded all the same, for the API server to refuse.
	if info, err := requestInfo.NewRequestInfo(req); err == nil {
		r.Verb, r.Group, r.Resource, r.Subresource = info.Verb, info.APIGroup, info.Resource, info.Subresource
		r.Namespace, r.Name = info.Namespace, info.Name
	}
	return r
}

// Match selects requests. An empty field selects all.
type Match struct {
	// UserAgent is a prefix, such as "drydock".
	UserAgent                          string
	Verb, Group, Resource, Subresource string
	Namespace, Name                    string
	// Writes selects only the verbs that change something.
	Writes bool
}

func (m Match) matches(r Request) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return strings.HasPrefix(r.UserAgent, m.UserAgent) && (!m.Writes || writeVerbs.Has(r.Verb)) &&
		is(m.Verb, r.Verb) && is(m.Group, r.Group) && is(m.Resource, r.Resource) && is(m.Subresource, r.Subresource) &&
		is(m.Namespace, r.Namespace) && is(m.Name, r.Name)
}
