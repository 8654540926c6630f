package plugin

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/edit"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

type drainOptions struct {
	request
	name   string
	wait   bool
	dryRun string
	// resume is whether only --name was given.
	resume bool
}

func newDrain(s *session) *cobra.Command {
	o := &drainOptions{}
	cmd := &cobra.Command{
		Use:   "drain (NODE... | -l SELECTOR | --name MAINTENANCE)",
		Short: "Take nodes out of service, and follow their progress",
		Long: `Create a NodeMaintenance and follow it until its nodes are drained. The nodes then stay out of service,
and upgrades stay held, until done, complete, --done-when or --until ends that. drydock does the work, so
Ctrl-C and a lost connection leave the drain running, or scheduled.

Exit codes: 0 drained, 1 failed, 2 wrong usage, 3 timed out, 4 cancelled, 5 no answer from drydock,
130 interrupted.`,
		Example: `  kubectl drydock drain worker-3 --reason "new disk" --timeout 30m
  kubectl drydock drain --cluster prod -l pool=db --count 3 --max-draining 2 --name rewire
  kubectl drydock drain --name rewire
  kubectl drydock drain -l pool=db --at "tue 02:00" --until 06:00 --done-when Rebooted --max-unavailable 1 --wait=false`,
	}
	return s.drainCommand(cmd, o)
}

func newReplace(s *session) *cobra.Command {
	return s.drainCommand(&cobra.Command{
		Use:   "replace (NODE... | -l SELECTOR)",
		Short: "Have Cluster API replace nodes' Machines, and follow their progress",
		Long: `Create a NodeMaintenance with doneWhen: Replaced, and follow it until it has ended. Each node's Machine is
destroyed, with its disks. Its replacement is Available before the first pod is evicted, unless
--replacement is After. The other flags and the exit codes are those of drain.`,
		Example: `  kubectl drydock replace worker-3 --reason "bad memory"
  kubectl drydock replace -l pool=metal --replacement After --max-unavailable 1`,
	}, &drainOptions{request: request{spec: v1alpha1.NodeMaintenanceSpec{DoneWhen: v1alpha1.DoneWhenReplaced}}})
}

func (s *session) drainCommand(cmd *cobra.Command, o *drainOptions) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = o.readArgs, s.completeNames(snapshot.KindNode)
	cmd.RunE = s.run(func(ctx context.Context, _ []string) error { return s.drain(ctx, o, cmd.Name()) })
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.name, "name", "", "The NodeMaintenance's name. With it, the command can be repeated; alone, it follows that maintenance")
	complete(cmd, "name", s.completeNames(snapshot.KindMaintenance))
	cmd.Flags().BoolVar(&o.wait, "wait", true, "Follow the drain; =false returns once it has been checked and started")
	addChoice(cmd, &o.dryRun, "dry-run", "", "server is the same as plan; client prints the manifest", "none", "server", "client")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "server"
	s.addWaitTimeoutFlag(cmd, "How long to follow in all, queueing included; the drain goes on after it")
	s.addOutputFlag(cmd)
	return cmd
}

func (o *drainOptions) readArgs(cmd *cobra.Command, args []string) error {
	o.resume = o.name != "" && len(args) == 0 && cmp.Or(o.dryRun, "none") == "none" && o.isEmpty()
	if o.resume {
		return nil
	}
	return o.request.readArgs(cmd, args)
}

func (s *session) drain(ctx context.Context, o *drainOptions, purpose string) error {
	if o.dryRun == "server" {
		return s.plan(ctx, &o.request)
	}
	// The first reads are not cut short: until they are in, there is nothing to say about the drain.
	waiting, cancel := s.withWaitTimeout(ctx)
	defer cancel()

	m := &v1alpha1.NodeMaintenance{}
	if o.resume {
		if err := s.readMaintenance(ctx, o.name, m); err != nil {
			return err
		}
		return s.follow(waiting, m, o.wait)
	}
	m, cluster, err := s.maintenance(ctx, &o.request, purpose)
	if err != nil {
		return err
	}
	m.Name = cmp.Or(o.name, m.Name)
	if o.dryRun == "client" {
		m.Spec.Stage = v1alpha1.StageDrain
		return s.out.Encode(cmp.Or(s.format, view.YAML), printable("NodeMaintenance", m))
	}
	if err := s.start(waiting, cluster, m); err != nil {
		return err
	}
	return s.follow(waiting, m, o.wait)
}

// start makes a maintenance active, after a dry run. So a faulty request never holds an upgrade or touches
// a node, and none lies in wait for a drydock that is down.
func (s *session) start(ctx context.Context, cluster snapshot.Cluster, m *v1alpha1.NodeMaintenance) error {
	err := s.dryRun(ctx, m)
	if apierrors.IsAlreadyExists(err) {
		return s.adopt(ctx, m)
	}
	if err != nil {
		return err
	}
	planned := m.DeepCopy()
	if err := s.setStage(context.WithoutCancel(ctx), m, v1alpha1.StageDrain); err != nil {
		return exitf(exitFailed, "NodeMaintenance %s may or may not have started: %w", m.Name, err).
			suggest("To see", s.commands.Drydock("why", "maintenance/"+m.Name)).
			suggest("To remove it", s.commands.Kubectl("delete", v1alpha1.OwnSource, m.Name))
	}
	verb, steps := "started", ""
	if plan := planned.Status.Plan; plan != nil {
		if plan.StartsAt != nil || len(plan.Holds) > 0 {
			verb = "created"
		}
		if plan.Steps > 1 {
			steps = ", in " + text.Count(plan.Steps, "step")
		}
	}
	out := s.progressOut()
	out.Linef(view.Normal, "maintenance/%s %s: %s of cluster %s%s", m.Name, verb, text.Count(planned.Status.Counts.Selected, "node"), m.Spec.ClusterName, steps)
	out.Start(planned, time.Now())
	out.Announced(cluster, planned, time.Now())
	out.Trouble(planned)
	return nil
}

// adopt reads the maintenance that has m's name into m, if it is what the same command once started.
func (s *session) adopt(ctx context.Context, m *v1alpha1.NodeMaintenance) error {
	existing := &v1alpha1.NodeMaintenance{}
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(m), existing); err != nil {
		return err
	}
	m.Spec.Stage = v1alpha1.StageDrain
	switch {
	case !state.IsOpen(existing, time.Now()):
		return exitf(exitFailed, "NodeMaintenance %s exists and is not active; choose another --name, or remove it", m.Name).
			suggest("To remove it", s.commands.Kubectl("delete", v1alpha1.OwnSource, m.Name))
	case !equality.Semantic.DeepEqual(existing.Spec, m.Spec):
		return exitf(exitFailed, "NodeMaintenance %s is active with other nodes or options; choose another --name", m.Name).
			suggest("To follow it as it is", s.commands.Drydock("drain", "--name", m.Name))
	}
	*m = *existing
	s.progressOut().Linef(view.Normal, "maintenance/%s is already running", m.Name)
	return nil
}

func (s *session) setStage(ctx context.Context, m *v1alpha1.NodeMaintenance, stage v1alpha1.Stage) error {
	return edit.Object(ctx, s.client, m, func(m *v1alpha1.NodeMaintenance) error {
		m.Spec.Stage = stage
		return nil
	})
}

// progressOut leaves standard output to --output, if that is set.
func (s *session) progressOut() *view.Terminal {
	if s.format != "" {
		return s.errOut
	}
	return s.out
}
