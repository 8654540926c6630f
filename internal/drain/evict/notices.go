package evict

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/workload"
)

const (
	// noticeQPS limits the requests of one outbox.
	noticeQPS = 20
	// maxQueued is how many jobs an outbox holds. Further ones are dropped.
	maxQueued = 10000
)

// outbox sends Events to one cluster, one at a time and apart from everything that a drain waits for. client-go's
// recorder would give each a new name, and so repeat them after a restart.
type outbox struct {
	conn    *workload.Connection
	limiter *rate.Limiter

	mu   sync.Mutex
	jobs []func()
	// sending is whether a goroutine works on jobs. failing is that goroutine's.
	sending, failing bool
}

func newOutbox(conn *workload.Connection) *outbox {
	return &outbox{conn: conn, limiter: rate.NewLimiter(noticeQPS, noticeQPS)}
}

// add never blocks.
func (o *outbox) add(job func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.jobs) < maxQueued {
		o.jobs = append(o.jobs, job)
	}
	if !o.sending {
		o.sending = true
		go func() {
			for job := o.next(); job != nil; job = o.next() {
				job()
			}
		}()
	}
}

func (o *outbox) next() (job func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.jobs) == 0 || o.conn.Context().Err() != nil {
		o.jobs, o.sending = nil, false
		return nil
	}
	job, o.jobs = o.jobs[0], o.jobs[1:]
	return job
}

// do sends a request under the outbox's rate limit. That of the client is left to the drains.
func (o *outbox) do(request *rest.Request) rest.Result {
	_ = o.limiter.Wait(o.conn.Context()) // If the connection has ended, so does the request.
	ctx, cancel := context.WithTimeout(o.conn.Context(), callTimeout)
	defer cancel()
	return request.Throttle(nil).Do(ctx)
}

// settle logs the first of a series of failures. Nothing is tried again: an Event is not worth a queue that grows.
func (o *outbox) settle(log logr.Logger, err error) {
	failed := err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if failed && !o.failing {
		log.Error(err, "Cannot record Events on pods")
	}
	o.failing = failed
}

func (o *outbox) record(log logr.Logger, n drain.Notice, at time.Time) error {
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: n.Pod.Namespace, Name: n.Name()},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: n.Pod.Namespace, Name: n.Pod.Name, UID: n.Pod.UID},
		Type:           n.Type, Reason: n.Reason, Message: n.Message, Action: "Drain",
		Source: corev1.EventSource{Component: "drydock"}, ReportingController: "drydock",
		FirstTimestamp: metav1.NewTime(at), LastTimestamp: metav1.NewTime(at), Count: 1,
	}
	err := o.do(o.conn.Client.CoreV1().RESTClient().Post().Namespace(event.Namespace).Resource("events").Body(event)).Error()
	o.settle(log, err)
	return err
}

// Notify queues the notices that this run has not sent before.
func (r *Run) Notify(log logr.Logger, notices ...drain.Notice) {
	for _, n := range notices {
		if name := n.Name(); !r.notified.Has(name) {
			r.notified.Insert(name)
			r.cluster.notify(log, n)
		}
	}
}

func (c *cluster) notify(log logr.Logger, n drain.Notice) {
	at := c.clock.Now()
	c.notices.add(func() { _ = c.notices.record(log, n, at) }) // It logs the error.
}

// Announcement is an upcoming drain of one node.
type Announcement struct {
	drain.Upcoming
	Node       string
	Classifier drain.Classifier
	// Stands is asked before each request, because a long queue of nodes takes a while.
	Stands func() bool
	Log    logr.Logger
}

// Announce tells a node's pods of its drain, in the background. It lists them once, and watches nothing.
func (e *Engine) Announce(conn *workload.Connection, a Announcement) {
	o := e.join(conn).announcements
	o.add(func() {
		if !a.Stands() {
			return
		}
		var list corev1.PodList
		err := o.do(conn.Client.CoreV1().RESTClient().Get().Resource("pods").Param("fieldSelector", onNode(a.Node)).Param("resourceVersion", "0")).Into(&list)
		if err != nil {
			o.settle(a.Log, err)
			return
		}
		pods := make([]*corev1.Pod, len(list.Items))
		for i := range pods {
			pods[i] = &list.Items[i]
		}
		if a.Classifier.Rules.NeedNamespaces() {
			a.Classifier.Namespaces = o.namespaceLabels()
		}
		for _, n := range a.Notices(&a.Classifier, pods) {
			// If one exists, an earlier leader has told this node's pods.
			if !a.Stands() || apierrors.IsAlreadyExists(o.record(a.Log, n, e.Clock.Now())) {
				return
			}
		}
	})
}

// namespaceLabels reads each namespace once. One that cannot be read has only its name.
func (o *outbox) namespaceLabels() func(string) labels.Set {
	known := map[string]labels.Set{}
	return func(name string) labels.Set {
		if known[name] == nil {
			known[name] = labels.Set{corev1.LabelMetadataName: name}
			var namespace corev1.Namespace
			if o.do(o.conn.Client.CoreV1().RESTClient().Get().Resource("namespaces").Name(name)).Into(&namespace) == nil {
				known[name] = namespace.Labels
			}
		}
		return known[name]
	}
}
