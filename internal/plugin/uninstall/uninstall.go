// Package uninstall takes back everything that drydock has put on other objects, without drydock's help.
// Each step can be repeated, and what tells a later run that work is left is removed last.
package uninstall

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/internal/state"
)

// MaintenanceChoice is what to do with active NodeMaintenances. Without one, they stop the uninstall.
type MaintenanceChoice string

// The MaintenanceChoices. Both end the maintenance.
const (
	Cancel       MaintenanceChoice = "Cancel"
	KeepCordoned MaintenanceChoice = "KeepCordoned"
)

// ClassChoice is what to do with ClusterClasses that use drydock's patch. Without one, they stop the uninstall.
type ClassChoice string

// The ClassChoices.
const (
	RemovePatch ClassChoice = "RemovePatch"
	Leave       ClassChoice = "Leave"
)

// Options say what to uninstall, and how.
type Options struct {
	// Namespace, if set, is the only one that is touched.
	Namespace    string
	DryRun       bool
	Maintenances MaintenanceChoice
	Classes      ClassChoice
	// WebhookTimeout is how long to wait, in all, for Cluster API's webhooks to answer.
	WebhookTimeout time.Duration

	// Changed is told of each change that was made, or in a dry run would be, and Waiting of each long
	// wait. The calls do not overlap.
	Changed func(object, change string)
	Waiting func(message string)
}

// Result is what an uninstall did not do.
type Result struct {
	// Refusals are why nothing was changed.
	Refusals []string
	// Left is what could not be reached or changed. Another run takes it up.
	Left []error
	// Notes are what stays on purpose, and what to do about it.
	Notes []string
}

// Run uninstalls. After an error, nothing but ExtensionConfigs and the namespace's label has been changed.
func Run(ctx context.Context, c client.Client, options Options) (Result, error) {
	found, err := survey(ctx, c, options.Namespace)
	if err != nil {
		return Result{}, err
	}
	refusals := found.refusals(options)
	if !options.DryRun {
		running, err := findRunning(ctx, c, found)
		if err != nil {
			return Result{}, fmt.Errorf("checking that drydock has stopped: %w", err)
		}
		if running != "" {
			refusals = append(refusals, fmt.Sprintf("drydock is still running %s, and would put everything back. "+
				"Stop it first; in a default installation: kubectl -n drydock-system scale deployment drydock --replicas=0", running))
		}
	}
	if len(refusals) > 0 {
		return Result{Refusals: refusals}, nil
	}

	r := &run{Options: options, client: c, found: found, kept: found.keptNodes(options.Maintenances)}
	// First, because Cluster API does not start while it has to ask a dead extension.
	for _, config := range found.removableConfigs(options.Namespace) {
		if !r.remove(ctx, "ExtensionConfig", &config) {
			return Result{}, r.left[0]
		}
	}
	shared := found.sharedConfigs(options.Namespace)
	if len(shared) > 0 && !r.optOut(ctx, found.namespace(options.Namespace)) {
		return Result{}, r.left[0]
	}
	if options.Classes == RemovePatch {
		r.removePatches(ctx)
	}
	r.cleanManagement(ctx)
	r.cleanClusters(ctx)
	if len(r.left) == 0 && ctx.Err() == nil {
		r.liftGuards(ctx)
	}
	return Result{Left: r.left, Notes: append(notes(shared, r.kept), found.replacementNotes()...)}, ctx.Err()
}

func notes(shared []runtimev1.ExtensionConfig, kept nodesByCluster) []string {
	var notes []string
	for i := range shared {
		notes = append(notes, fmt.Sprintf("ExtensionConfig %s stays for the other namespaces, and Cluster API needs drydock while it does. "+
			"Delete this namespace's policies and start drydock again, or uninstall without --namespace", shared[i].Name))
	}
	if len(kept) > 0 {
		notes = append(notes, fmt.Sprintf("When the work on a node that stays cordoned is done, uncordon it, and remove the annotations %s from it and %s from its Machine",
			state.ShieldAnnotation, clusterv1.MachineSkipRemediationAnnotation))
	}
	return notes
}

func (in *installation) replacementNotes() []string {
	var notes []string
	for i := range in.machines.Items {
		if m := &in.machines.Items[i]; !m.DeletionTimestamp.IsZero() && state.HasReplacement(m) {
			notes = append(notes, describe("Machine", m)+" is being replaced. Without drydock, Cluster API drains it at once, "+
				"neither waiting for its replacement nor sparing emptyDir data")
		}
	}
	return notes
}

// run is an uninstall that has begun.
type run struct {
	Options
	client client.Client
	found  *installation
	// kept are the nodes that people may be working on, and that stay cordoned and shielded.
	kept nodesByCluster

	mu   sync.Mutex
	left []error
	// webhookDeadline is set when a webhook first fails.
	webhookDeadline time.Time
}

// do makes one change, and reports whether it is made. A failure is noted, and stops nothing else.
func (r *run) do(ctx context.Context, object, change string, write func() error) bool {
	var err error
	for !r.DryRun {
		if err = client.IgnoreNotFound(write()); !r.awaitWebhook(ctx, err) {
			break
		}
	}
	if err != nil {
		r.fail(fmt.Errorf("%s: could not %s: %w", object, change, err))
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Changed(object, change)
	return true
}

func (r *run) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left = append(r.left, err)
}

// awaitWebhook pauses, and reports whether to try again, if an error came from a webhook that is down. A
// Cluster API that crashed over drydock's ExtensionConfig serves its webhooks only after its next restart.
func (r *run) awaitWebhook(ctx context.Context, err error) bool {
	if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
		return false
	}
	r.mu.Lock()
	if r.webhookDeadline.IsZero() {
		r.webhookDeadline = time.Now().Add(r.WebhookTimeout)
		r.Waiting(fmt.Sprintf("Waiting up to %s for a webhook. If Cluster API is crash-looping, its next start will succeed; deleting its pod brings that forward. (%v)", r.WebhookTimeout, err))
	}
	deadline := r.webhookDeadline
	r.mu.Unlock()
	return time.Now().Before(deadline) && pause(ctx, time.Second)
}

// pause reports whether ctx has outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (r *run) remove(ctx context.Context, kind string, object client.Object) bool {
	return r.do(ctx, describe(kind, object), "delete", func() error { return r.client.Delete(ctx, object) })
}

func describe(kind string, object client.Object) string {
	return kind + " " + strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/")
}
