package bench_test

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
)

// deletionStage is where a deleting Machine waits, and for whom.
type deletionStage string

const (
	// atPreDrain and atPreTerminate wait for drydock.
	atPreDrain     deletionStage = "pre-drain"
	atPreTerminate deletionStage = "pre-terminate"
	// betweenHooks and afterHooks wait for Cluster API. A Machine without drydock's hooks knows only the last.
	betweenHooks deletionStage = "between-hooks"
	afterHooks   deletionStage = "after-hooks"
)

func stageOf(m *clusterv1.Machine) deletionStage {
	switch {
	case metav1.HasAnnotation(m.ObjectMeta, v1alpha1.PreDrainHookAnnotation):
		return atPreDrain
	case !metav1.HasAnnotation(m.ObjectMeta, v1alpha1.PreTerminateHookAnnotation):
		return afterHooks
	case conditions.GetReason(m, clusterv1.MachineDeletingCondition) == clusterv1.MachineDeletingWaitingForPreTerminateHookReason:
		return atPreTerminate
	default:
		return betweenHooks
	}
}

// timeDeletions watches a scenario's Machines. The function that it returns stops that, and gives the time that
// they have spent in each stage, in sum.
func timeDeletions(ctx context.Context, s *lab.Scenario) (func() map[deletionStage]time.Duration, error) {
	machines, err := s.Client.Watch(ctx, &clusterv1.MachineList{}, client.InNamespace(s.Namespace))
	if err != nil {
		return nil, err
	}
	type stay struct {
		stage deletionStage
		since time.Time
	}
	spent, stays := map[deletionStage]time.Duration{}, map[string]stay{}
	var watching sync.WaitGroup
	watching.Go(func() {
		for event := range machines.ResultChan() {
			m, ok := event.Object.(*clusterv1.Machine)
			if !ok || m.DeletionTimestamp.IsZero() {
				continue
			}
			if last, ok := stays[m.Name]; ok {
				spent[last.stage] += time.Since(last.since)
			}
			if stays[m.Name] = (stay{stageOf(m), time.Now()}); event.Type == watch.Deleted {
				delete(stays, m.Name)
			}
		}
	})
	return func() map[deletionStage]time.Duration {
		machines.Stop()
		watching.Wait()
		return spent
	}, nil
}
