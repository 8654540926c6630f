// Package plugin is kubectl drydock: the commands, their flags and their exit codes. Each command only
// reads and writes objects in the management cluster, as a manifest could; only uninstall and workload go further.
package plugin

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

// Run runs a command line, the program's name included, and returns its exit code.
func Run(ctx context.Context, commandLine []string, streams genericiooptions.IOStreams) int {
	s := newSession(streams)
	root := newRoot(s)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)

	args := commandLine[1:]
	// kubectl asks an executable of this name for completions, so a link to the plugin is enough.
	if strings.HasPrefix(filepath.Base(commandLine[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	// On its own, -v has no level to set, and asks for the version.
	if slices.Equal(args, []string{"-v"}) {
		args = []string{"--version"}
	}
	root.SetArgs(args)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = s.out.Err()
	}
	if err == nil {
		return exitOK
	}
	exit := classify(ctx, err, s.running)
	s.errOut.Linef(view.Bad, "error: %v", exit)
	if exit.code == exitUsage {
		s.errOut.Suggest("Usage", cmd.CommandPath()+" --help")
	}
	for _, next := range exit.next {
		s.errOut.Suggest(next.purpose, next.command)
	}
	return exit.code
}

func newRoot(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-drydock",
		Short: "Take nodes of Cluster API clusters out of service, and find out what waits for what",
		Long: `Take nodes of Cluster API clusters out of service, and find out what waits for what.
Point it at the management cluster.`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl drydock"},
		Version:           kube.VersionString(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		// Without these two, cobra answers a mistyped command with an error of several lines.
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SuggestionsMinimumDistance: 2,
	}
	s.config.AddFlags(root.PersistentFlags())
	s.globalFlags = root.PersistentFlags()
	s.globalFlags.StringVarP(&s.cluster, "cluster", "c", "", "The Cluster, where the namespace has several and the other arguments do not tell")
	s.globalFlags.VarP(verbosityFlag(), "v", "v", "How much to log; 6 shows each request")
	root.AddCommand(
		newStatus(s), newWhy(s), newHistory(s), newVersion(s),
		newPlan(s), newDrain(s), newReplace(s), newDone(s), newComplete(s), newCancel(s), newForce(s),
		newHold(s), newRelease(s), newOverride(s),
		newUninstall(s),
		newCheck(s), newDoctor(s), newWorkload(s),
	)
	complete(root, "namespace", s.completeNamespaces)
	complete(root, "cluster", s.completeNames(snapshot.KindCluster))
	complete(root, "context", s.completeContexts)
	return root
}
