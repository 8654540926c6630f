package node

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/drain"
	"github.com/capi-drydock/drydock/internal/drain/evict"
	"github.com/capi-drydock/drydock/internal/text"
)

// maxNote is the longest message that an Event takes.
const maxNote = 1024

// announcer logs, and records Events on a NodeDrain and on the objects that it is drained for.
type announcer struct {
	recorder   events.EventRecorder
	log        logr.Logger
	node       string
	drain      *v1alpha1.NodeDrain
	requesters []runtime.Object
}

func (p *pass) announcer(ctx context.Context) announcer {
	a := announcer{recorder: p.recorder, log: ctrl.LoggerFrom(ctx), node: p.key.Name, drain: p.desired.Drain}
	for _, r := range requests(p.desired) {
		var requester client.Object = &v1alpha1.NodeMaintenance{}
		if r.Kind == v1alpha1.RequestMachine {
			requester = &clusterv1.Machine{}
		}
		key := client.ObjectKey{Namespace: p.key.Cluster.Namespace, Name: r.Name}
		if r.Action != v1alpha1.ActionWait && p.Client.Get(ctx, key, requester, client.UnsafeDisableDeepCopy) == nil {
			a.requesters = append(a.requesters, requester)
		}
	}
	return a
}

func (a announcer) record(pod, eventType, reason, message string) {
	a.recordOn(append([]runtime.Object{a.drain}, a.requesters...), pod, eventType, reason, message)
}

// recordPhase leaves out the NodeDrain, whose status says the same.
func (a announcer) recordPhase(eventType, reason, message string) {
	a.recordOn(a.requesters, "", eventType, reason, message)
}

// recordOn names the pod, or without one the node, as the related object. The recorder would otherwise take
// Events about different pods for repeats, and drop their messages.
func (a announcer) recordOn(audience []runtime.Object, pod, eventType, reason, message string) {
	related := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: a.node}
	if namespace, name, ok := strings.Cut(pod, "/"); ok {
		related = &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: name}
	}
	for _, o := range audience {
		a.recorder.Eventf(o, related, eventType, reason, "Drain", "%s", text.Clip(message, maxNote))
	}
}

func (a announcer) note(n evict.Note) {
	a.log.Info("Acted on pod", "Pod", klog.KObj(n.Pod), "reason", n.Reason, "message", n.Message)
	a.record(drain.Name(n.Pod), n.Type, n.Reason, fmt.Sprintf("Node %s: %s", a.node, n.Message))
}

type blockerKey struct {
	pod   string
	cause v1alpha1.BlockerCause
}

// persistent returns the persistent blockers among those that a status has room for.
func persistent(found progress) []drain.Blocker {
	blockers := atLeast(found.blockers(), drain.Persistent)
	return blockers[:min(len(blockers), maxBlockers)]
}

func persistentKeys(found progress) sets.Set[blockerKey] {
	keys := sets.New[blockerKey]()
	for _, b := range persistent(found) {
		keys.Insert(blockerKey{b.Pod, b.Cause})
	}
	return keys
}

// announce tells of what the status that has just been written says, and the previous one did not.
func (p *pass) announce(ctx context.Context, previous v1alpha1.NodeDrainStatus, found progress) {
	a, last := p.announcer(ctx), p.reported
	if drained := meta.FindStatusCondition(last.status.Conditions, v1alpha1.DrainedCondition); previous.Phase != last.status.Phase {
		a.log.Info("Node changed phase", "from", previous.Phase, "to", last.status.Phase, "message", drained.Message)
		switch last.status.Phase { // The other phases are the budgets' doing.
		case v1alpha1.NodeDraining:
			a.recordPhase(corev1.EventTypeNormal, "DrainStarted", fmt.Sprintf("Node %s is being drained", a.node))
		case v1alpha1.NodeDrained:
			eventType := corev1.EventTypeNormal
			if found.plan != nil && len(found.plan.Abandoned) > 0 {
				eventType = corev1.EventTypeWarning
			}
			a.recordPhase(eventType, "NodeDrained", drained.Message)
			p.measure()
		}
	}
	if meta.IsStatusConditionTrue(last.status.Conditions, v1alpha1.BlockedCondition) {
		for _, b := range persistent(found) {
			if !last.announced.Has(blockerKey{b.Pod, b.Cause}) {
				a.log.Info("Drain is blocked", "reason", b.Cause, "message", drain.Describe(b.Blocker))
				a.record(b.Pod, corev1.EventTypeWarning, string(b.Cause), fmt.Sprintf("Node %s is blocked: %s", a.node, drain.Describe(b.Blocker)))
			}
		}
	}
	last.announced = persistentKeys(found)
}

// measure counts a drain once, however many pods land on its node afterwards.
func (p *pass) measure() {
	terms := p.terms()
	if terms.StartedAt == nil || terms.StartedAt.Time.Equal(p.reported.timed) {
		return
	}
	p.reported.timed = terms.StartedAt.Time
	requester := v1alpha1.RequestNodeMaintenance
	if terms.ForMachine {
		requester = v1alpha1.RequestMachine
	}
	drainDuration.WithLabelValues(string(requester)).Observe(p.Clock.Since(terms.StartedAt.Time).Seconds())
}
