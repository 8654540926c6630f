package checks

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain/dryrun"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	userAgent      = "drydock-checks"
	requestTimeout = 10 * time.Second
	// qps and burst are for each check.
	qps, burst = 50, 200
	pageSize   = 250
	// maxPageBytes bounds one answer of the API server, and so the memory of a check.
	maxPageBytes = 32 << 20
)

// cluster is the prober of a real cluster.
type cluster struct {
	key    types.NamespacedName
	config *rest.Config
	load   func(ctx context.Context, cluster types.NamespacedName, options []v1alpha1.DrainOptions, use func(*dryrun.Snapshot)) error
	clock  clock.PassiveClock
}

func (c *cluster) evaluator(check Check) evaluator {
	always := func(found outcome) evaluator {
		return func(context.Context, state.Baseline) outcome { return found }
	}
	if err := Validate(check.Check); err != nil {
		return always(unknown("It is not valid: %v", err))
	}
	api, err := newClients(c.config)
	switch {
	case err != nil:
		return always(unknown("No client can be made for the cluster: %v", err))
	case check.Workloads != nil:
		return workloads{api, c.clock}.evaluate
	case check.Objects != nil:
		return (&objects{api: api, check: *check.Objects}).evaluate
	case check.Prometheus != nil:
		return prometheus{api, *check.Prometheus}.evaluate
	default:
		return c.drainable
	}
}

func (c *cluster) baselineReader() baselineReader {
	api, err := newClients(c.config)
	if err != nil {
		return func(context.Context, []string) (map[string]state.Baseline, error) { return nil, err }
	}
	return workloads{api, c.clock}.baselines
}

// clients are those of one check. They share a rate limit with nothing else.
type clients struct {
	config  *rest.Config
	http    *http.Client
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	mapper  meta.RESTMapper
}

func newClients(origin *rest.Config) (clients, error) {
	config := rest.CopyConfig(origin)
	config.UserAgent, config.Timeout = userAgent, requestTimeout
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(qps, burst)
	// A deprecated apiVersion would be logged at each evaluation.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return clients{}, err
	}
	c := clients{config: config, http: limitedClient(transport, maxPageBytes)}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, c.http); err != nil {
		return clients{}, err
	}
	if c.mapper, err = apiutil.NewDynamicRESTMapper(config, c.http); err != nil {
		return clients{}, err
	}
	c.typed, err = workload.TypedClient(config, c.http)
	return c, err
}

// limitedClient reads no more than limit bytes of an answer. It follows no redirect: one from a Service could
// lead anywhere, with the cluster's credentials.
func limitedClient(transport http.RoundTripper, limit int64) *http.Client {
	return &http.Client{
		Transport:     limitedTransport{transport, limit},
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type limitedTransport struct {
	next  http.RoundTripper
	limit int64
}

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, t.limit)
	}
	return response, err
}

// each lists a kind, with one page in memory at a time. The list is a consistent read, so it shows all that had
// happened when it began. client-go's pager would read ahead.
func each[List runtime.Object, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, visit func(Item) error) error {
	options.Limit = pageSize
	for {
		page, err := list(ctx, options)
		if err != nil {
			return err
		}
		err = meta.EachListItem(page, func(o runtime.Object) error {
			item, ok := o.(Item)
			if !ok {
				return fmt.Errorf("a list holds a %T", o)
			}
			return visit(item)
		})
		if err != nil {
			return err
		}
		position, err := meta.ListAccessor(page)
		if err != nil || position.GetContinue() == "" {
			return err
		}
		options.Continue = position.GetContinue()
	}
}
