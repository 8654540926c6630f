package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const (
	// cordonTime is how long a maintenance stays in the stage Cordon.
	cordonTime = 20 * time.Second
	// rebootAgainAfter is how long a rebooted node may still show as Drained before its reboot is taken not to have counted.
	rebootAgainAfter = 2 * time.Minute
)

// job is a NodeMaintenance, and the operator who does the work on its nodes. The operator knows only its status.
type job struct {
	*cluster
	Job
	name    string
	chosen  []*host
	created time.Time
	// stopped is whether it has been completed or deleted.
	stopped fact
	// backAt is when each node that has been switched off is, or was, switched on again.
	backAt map[*host]time.Time
}

func maintain(w *world, c *cluster, e Event) {
	j := &job{cluster: c, Job: e.Job, name: fmt.Sprint("m", len(w.jobs)), created: stamp().Time, backAt: map[*host]time.Time{}}
	nodes := slices.DeleteFunc(c.nodes(), func(h *host) bool { return j.replaces() && (h.isMember() || h.deleted.now) })
	m := &v1alpha1.NodeMaintenance{ObjectMeta: named(j.name), Spec: j.spec()}
	for i := range min(max(j.Nodes, 1), len(nodes)) {
		h := nodes[(e.Pick+i)%len(nodes)]
		j.chosen, m.Spec.NodeNames = append(j.chosen, h), append(m.Spec.NodeNames, h.name)
	}
	if len(j.chosen) == 0 {
		return
	}
	w.logf("NodeMaintenance %s asks for %v", j.name, m.Spec.NodeNames)
	w.put(m)
	if w.jobs = append(w.jobs, j); j.CordonFirst {
		w.after(cordonTime, func() { j.setStage(v1alpha1.StageDrain) })
	}
	if e.For > 0 {
		w.after(e.For.duration(), func() { j.stop(e.Pick%2 == 0) })
	}
}

func (j *job) spec() v1alpha1.NodeMaintenanceSpec {
	spec := v1alpha1.NodeMaintenanceSpec{
		ClusterName: j.cluster.name, Stage: v1alpha1.StageDrain, MaxUnavailable: limit(j.MaxUnavailable), DoneWhen: j.DoneWhen, Replacement: j.Replacement,
	}
	if j.CordonFirst {
		spec.Stage = v1alpha1.StageCordon
	}
	if j.From > 0 {
		spec.Schedule.From = new(metav1.NewTime(j.created.Add(j.From.duration())))
	}
	if j.Until > 0 {
		spec.Schedule.Until = new(metav1.NewTime(j.until()))
	}
	if j.RespectWindows {
		spec.Schedule.Windows = v1alpha1.WindowsRespect
	}
	if j.GiveUpAfter > 0 {
		spec.Drain = v1alpha1.DrainOptions{Timeout: v1alpha1.NewDuration(j.GiveUpAfter.duration()), OnTimeout: v1alpha1.TimeoutGiveUp}
	}
	return spec
}

func (j *job) object() *v1alpha1.NodeMaintenance {
	return get[*v1alpha1.NodeMaintenance](&j.tables, j.name)
}

func (j *job) replaces() bool   { return j.DoneWhen == v1alpha1.DoneWhenReplaced }
func (j *job) until() time.Time { return j.created.Add(j.Until.duration()) }
func (j *job) isLate() bool     { return j.Until > 0 && !time.Now().Before(j.until()) }

func (j *job) isAttended() bool {
	return j.DoneWhen == "" && j.From == 0 && j.Until == 0 && !j.RespectWindows
}

func (j *job) setStage(stage v1alpha1.Stage) {
	if !j.stopped.now && j.object() != nil {
		j.logf("NodeMaintenance %s is set to %s", j.name, stage)
		edit(&j.store, j.object(), func(m *v1alpha1.NodeMaintenance) { m.Spec.Stage = stage })
	}
}

func (j *job) stop(deletes bool) {
	if !deletes {
		j.setStage(v1alpha1.StageComplete)
	} else if j.object() != nil {
		j.logf("NodeMaintenance %s is deleted", j.name)
		j.delete(j.object())
	}
	j.stopped.set(true)
}

// step switches off each node that is Drained, hands it back afterwards, and completes a maintenance that has to be.
func (j *job) step() {
	m := j.object()
	if j.stopped.now || m == nil || m.Status.ObservedGeneration != m.Generation || m.Status.EndedAt != nil {
		return
	}
	open, missing := 0, 0
	for _, n := range m.Status.Nodes {
		switch h := j.host(n.Name); n.Phase {
		case v1alpha1.NodeDone, v1alpha1.NodeSkipped, v1alpha1.NodeGaveUp:
		case v1alpha1.NodeMissing:
			missing++
		case v1alpha1.NodeDrained:
			if open++; h != nil && !j.replaces() {
				j.work(h)
			}
		default:
			open++
		}
	}
	// A maintenance that has lost a node asks for a person, whose host may still run pods.
	if len(m.Status.Nodes) > 0 && open == 0 && (j.isAttended() || missing > 0) || j.isRefused(m) {
		j.stop(false)
	}
}

func (j *job) isRefused(m *v1alpha1.NodeMaintenance) bool {
	return m.Status.StartedAt == nil && slices.ContainsFunc(j.chosen, func(h *host) bool { return !h.exists() }) &&
		slices.ContainsFunc(m.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == v1alpha1.BlockedCondition && c.Status == metav1.ConditionTrue
		})
}

func (j *job) work(h *host) {
	switch back, worked := j.backAt[h]; {
	case j.isLate() && (!worked || j.DoneWhen == v1alpha1.DoneWhenRebooted):
	case !worked, j.DoneWhen == v1alpha1.DoneWhenRebooted && j.passed(back.Add(rebootAgainAfter)):
		off := j.takes(3, 60, "work", j.name, h.name)
		j.logf("%s is switched off for %s", h.name, j.name)
		h.faults, j.backAt[h] = h.faults+1, time.Now().Add(off)
		j.after(off, func() {
			h.faults, h.boots = h.faults-1, h.boots+1
			j.counts[reboots]++
		})
	case j.DoneWhen != v1alpha1.DoneWhenRebooted && j.passed(back):
		j.handBack(h)
	}
}

func (j *job) handBack(h *host) {
	d := get[*v1alpha1.NodeDrain](&j.tables, v1alpha1.NodeDrainName(j.cluster.name, h.name))
	if d == nil || d.Spec.Request(v1alpha1.RequestNodeMaintenance, j.name) == nil {
		return
	}
	if names := strings.FieldsFunc(d.Annotations[v1alpha1.DoneAnnotation], func(r rune) bool { return r == ',' }); !slices.Contains(names, j.name) {
		j.logf("%s is handed back from %s", h.name, j.name)
		h.noteHandBack(j)
		edit(&j.store, d, func(d *v1alpha1.NodeDrain) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, v1alpha1.DoneAnnotation, strings.Join(append(names, j.name), ","))
		})
	}
}
