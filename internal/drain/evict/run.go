package evict

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/workload"
)

// ErrUnanswered means that the pods are gone, but not every step has had its answer. The run wakes when they have.
var ErrUnanswered = errors.New("a request has yet to be answered")

// Run is one node's drain, or only a view of its pods. Its methods must not be called concurrently.
type Run struct {
	cluster *cluster
	node    string
	drains  bool
	wake    func()
	ctx     context.Context // The run's lifetime.
	cancel  context.CancelFunc

	pods podView
	// notified are the names of the Events that have been queued.
	notified sets.Set[string]
	surges   map[types.UID]*surgeWatch
	orphans  sets.Set[types.UID]
	// verified is the generation of the NodeDrain for which the API server has confirmed that nothing is left, or 0.
	verified int64
	// emptySince is when the pods were seen to have left, and volumes has the PersistentVolumes of claims.
	emptySince time.Time
	volumes    map[types.NamespacedName]string

	// Guarded by cluster.mu.
	history   drain.History
	recalled  bool
	awaits    sets.Set[string]
	detaching bool
	sending   int
}

// Request is what a Run is asked to do at present.
type Request struct {
	// Generation is that of the node's NodeDrain. What was found for an earlier one is looked at again.
	Generation int64
	Terms      drain.Terms
	Deadlines  drain.Deadlines
	// AwaitVolumes is whether the drain also waits for the volumes of the pods that left.
	AwaitVolumes bool
	// Rules are those for the node's Machine.
	Rules       drain.Rules
	Unreachable bool
	// ExcludedAt is when the node left external load balancers, if Terms ask for that.
	ExcludedAt time.Time
	// Forced are the pods that someone has asked to force.
	Forced sets.Set[types.UID]
	// Reported is the status of the node's NodeDrain.
	Reported v1alpha1.NodeDrainStatus
	// Stands is asked just before each step is sent, which may be a while after it was planned.
	Stands func() bool
	// Tell is told of each step that people should hear of. It must not block.
	Tell func(Note)
	// Removed is told of each step that has evicted or deleted a pod, before the drain is done. It must not block.
	Removed func(drain.Step)
	Log     logr.Logger
}

// Start watches a node's pods, and if the run drains, the cluster's budgets. wake, which must not block,
// is called whenever Advance, Count or Close may have a new answer.
func (e *Engine) Start(conn *workload.Connection, node string, drains bool, wake func()) (*Run, error) {
	r := &Run{
		cluster: e.join(conn), node: node, drains: drains, wake: wake,
		surges: map[types.UID]*surgeWatch{}, orphans: sets.New[types.UID](), notified: sets.New[string](),
	}
	r.ctx, r.cancel = context.WithCancel(conn.Context())
	if err := r.cluster.add(r); err != nil {
		r.cancel()
		return nil, err
	}
	return r, nil
}

// Serves reports whether the run is open, and is what Start would return for these arguments.
func (r *Run) Serves(conn *workload.Connection, drains bool) bool {
	return r.ctx.Err() == nil && r.cluster.conn == conn && r.drains == drains
}

// Close stops the run's watches and withdraws the steps that have not been sent. It reports whether those
// that have been sent are over, and may be called again to find out.
func (r *Run) Close() bool {
	r.cancel()
	r.cluster.remove(r)
	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	return r.sending == 0
}

// Pods returns the node's pods, or why they are not known.
func (r *Run) Pods() ([]*corev1.Pod, error) { return r.pods.list(), r.pods.err() }

// Count returns what a drain would find on the node. If its pods can have it passed over, until the given time,
// Count also returns those that ask for that.
func (r *Run) Count(req Request, delayUntil time.Time) (counts v1alpha1.PodCounts, asking []*corev1.Pod, err error) {
	classifier, err := r.classifier(req)
	if err != nil {
		return counts, nil, err
	}
	pods := r.pods.list()
	if r.cluster.clock.Now().Before(delayUntil) {
		asking = classifier.AskingToWait(pods)
	}
	return classifier.Count(pods), asking, nil
}

// Advance sends whatever can go now, without waiting for the answers. The node must be cordoned. A Plan
// that IsDone has been confirmed by the API server. An error means that there is no current view.
func (r *Run) Advance(ctx context.Context, req Request) (drain.Plan, error) {
	if req.AwaitVolumes {
		// The watch loads while the pods leave.
		if err := r.cluster.watchAttachments(); err != nil {
			return drain.Plan{}, err
		}
	}
	classifier, err := r.classifier(req)
	if err != nil {
		return drain.Plan{}, err
	}
	state := &drain.State{
		Terms: req.Terms, Deadlines: req.Deadlines, Classifier: classifier, Pods: r.pods.list(), History: &r.history, ExcludedAt: req.ExcludedAt, Forced: req.Forced,
	}
	if state.Replacements, err = r.replacements(state.Pods); err != nil {
		return drain.Plan{}, err
	}
	if len(req.Forced) > 0 || !req.Deadlines.ForceAt.IsZero() {
		state.IsOwn = r.cluster.ownPods(ctx, state.Pods)
	}
	plan, err := r.plan(state, req)
	r.Notify(req.Log, plan.BlockedNotices(state.Pods, ptr.Deref(req.Terms.StartedAt, metav1.Time{}).Time)...)
	if err != nil || !plan.IsDone() {
		r.verified, r.emptySince = 0, time.Time{}
		return plan, err
	}
	if r.verified == req.Generation {
		return plan, nil
	}
	// Without a kubelet nothing is unmounted, so an unreachable node's volumes are not waited for.
	if req.AwaitVolumes && !req.Unreachable {
		if err := r.awaitVolumes(ctx, &plan, state); err != nil || !plan.IsDone() {
			return plan, err
		}
	}
	if err = r.verify(ctx, state); err == nil {
		r.verified = req.Generation
	}
	return plan, err
}

func (r *Run) classifier(req Request) (*drain.Classifier, error) {
	c := &drain.Classifier{
		Options: req.Terms.Options, ForMachine: req.Terms.ForMachine, Rules: req.Rules, Unreachable: req.Unreachable, Orphans: r.orphans,
	}
	if req.Rules.NeedNamespaces() {
		var err error
		if c.Namespaces, err = r.cluster.namespaceLabels(); err != nil {
			return nil, err
		}
	}
	return c, r.pods.err()
}

func (r *Run) plan(state *drain.State, req Request) (plan drain.Plan, err error) {
	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	state.Now = r.cluster.clock.Now()
	if state.Budgets, err = r.cluster.currentBudgets(state.Now); err != nil {
		return plan, err
	}
	r.history.See(state.Pods, state.Now)
	if !r.recalled {
		r.history.Recall(&req.Reported, state.Pods, state.Now)
		r.recalled = true
	}
	plan = drain.Next(state)
	r.awaits = plan.Awaits
	if plan.IsDone() && r.sending > 0 {
		return plan, ErrUnanswered
	}
	for _, step := range plan.Steps {
		r.history.Begin(step)
		r.sending++
		go func() { r.end(step, r.send(step, req)) }()
	}
	return plan, nil
}

func (r *Run) end(step drain.Step, outcome drain.Outcome) {
	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	r.history.End(step, outcome, r.cluster.clock.Now())
	r.sending--
	r.wake()
	if budget := step.Budget(); budget != "" {
		r.cluster.wakeAwaiting(budget)
	}
}
