package plugin

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/doctor"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
	"github.com/capi-drydock/drydock/internal/text"
)

func newDoctor(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [CLUSTER...]",
		Short: "Find what would keep drydock from protecting a cluster, and print the cure",
		Long: `Find what would keep drydock from protecting a cluster, and print the cure.
It looks at the installation, and at the named clusters or all of the namespace. It changes nothing.
What your rights do not let it look at is listed as Skipped.`,
		Example: `  kubectl drydock doctor prod
  kubectl drydock doctor -A -o json`,
		ValidArgsFunction: s.completeNames(snapshot.KindCluster),
		RunE:              s.run(s.doctor),
	}
	s.addSelectorFlag(cmd, "Clusters")
	s.addAllNamespacesFlag(cmd)
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) doctor(ctx context.Context, args []string) error {
	if err := errors.Join(appsv1.AddToScheme(s.client.Scheme()), authorizationv1.AddToScheme(s.client.Scheme())); err != nil {
		return err
	}
	clusters, err := s.selectClusters(ctx, snapshot.LoadMachines, args)
	if err != nil {
		return err
	}
	var policies v1alpha1.MaintenancePolicyList
	if err := s.client.List(ctx, &policies, client.InNamespace(s.namespace)); err != nil {
		return err
	}
	report := doctor.Doctor{Client: s.client, Commands: s.commands}.Examine(ctx, s.namespace, policies.Items, clusters)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	faults := report.Count(doctor.Fault)
	if s.format != "" {
		if err := s.out.Encode(s.format, report); err != nil {
			return err
		}
	} else {
		s.out.Findings(report)
		s.out.Linef(view.Strong, "%s, %s, %d skipped.", text.Count(faults, "fault"), text.Count(report.Count(doctor.Warning), "warning"), report.Count(doctor.Skipped))
	}
	if faults > 0 {
		return exitf(exitBlocked, "found %s", text.Count(faults, "fault"))
	}
	return nil
}
