package plugin

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/capi-drydock/drydock/internal/plugin/uninstall"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

func newUninstall(s *session) *cobra.Command {
	// A crash-looping pod is restarted within five minutes.
	options := uninstall.Options{WebhookTimeout: 6 * time.Minute}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take back everything that drydock has put on clusters, Machines and nodes",
		Long: `Remove drydock's ExtensionConfig, and then every hook, finalizer, condition, cordon, taint and shield of
drydock's, in every namespace or in the one that --namespace gives. Stop drydock before, and delete its
Deployment and CRDs afterwards. It reaches each workload cluster through its kubeconfig Secret, lists
what it could not reach, and can be run again.

With --namespace, an ExtensionConfig that serves other namespaces too stays, and the namespace is labelled
drydock.dev/enabled=false.`,
		Example: `  kubectl drydock uninstall --dry-run
  kubectl drydock uninstall --maintenances KeepCordoned`,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			// An unset shell variable must not widen one namespace to all.
			if s.globalFlags.Changed("namespace") && *s.config.Namespace == "" {
				return errors.New("--namespace is empty; leave it out to uninstall from every namespace")
			}
			return refuseIf(s.cluster != "", "uninstall takes all clusters of a namespace; to let go of one cluster, take it out of its policies and end its maintenances")
		}),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              s.run(func(ctx context.Context, _ []string) error { return s.uninstall(ctx, options) }),
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "List the changes, and make none")
	addChoice(cmd, &options.Maintenances, "maintenances", "", "End active NodeMaintenances, and give their nodes back or leave them cordoned and shielded",
		uninstall.Cancel, uninstall.KeepCordoned)
	addChoice(cmd, &options.Classes, "cluster-classes", "", "Remove drydock's patch and variable from ClusterClasses and their Clusters, or leave them",
		uninstall.RemovePatch, uninstall.Leave)
	cmd.Flags().Var(durationFlag(&options.WebhookTimeout), "wait-timeout", "How long to wait for Cluster API's webhooks, if it is down")
	return cmd
}

func (s *session) uninstall(ctx context.Context, options uninstall.Options) error {
	// The context's namespace does not count: uninstalling from it alone would look like a whole success.
	options.Namespace = *s.config.Namespace
	scope, suffix, changes := "any namespace", "", 0
	if options.Namespace != "" {
		scope = "namespace " + options.Namespace
	}
	if options.DryRun {
		suffix = " (dry run)"
	}
	options.Changed = func(object, change string) {
		changes++
		s.out.Linef(view.Normal, "%s: %s%s", object, change, suffix)
	}
	options.Waiting = func(message string) { s.errOut.Linef(view.Warning, "%s", message) }

	result, err := uninstall.Run(ctx, s.client, options)
	if err != nil {
		return err
	}
	for _, refusal := range result.Refusals {
		s.errOut.Linef(view.Warning, "* %s.", refusal)
	}
	for _, note := range result.Notes {
		s.errOut.Linef(view.Warning, "* %s.", note)
	}
	for _, left := range result.Left {
		s.errOut.Linef(view.Bad, "* %v", left)
	}
	switch {
	case len(result.Refusals) > 0:
		return exitf(exitBlocked, "refusing to uninstall; nothing was changed")
	case len(result.Left) > 0:
		return exitf(exitFailed, "%s left, as listed above; mend the cause and run this again", text.Count(len(result.Left), "thing"))
	case options.DryRun:
		s.out.Linef(view.Normal, "%s to make, once drydock has been stopped.", text.Count(changes, "change"))
	default:
		s.out.Linef(view.Good, "No hook, mark or condition of drydock's is left in %s.", scope)
	}
	return nil
}
