package machine

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/scheduler/desired"
)

func TestAMachineSaysWhyBeforeItIsLetGo(t *testing.T) {
	for name, tc := range map[string]struct {
		statusErr      error
		says, released bool
	}{
		"the status is written": {says: true, released: true},
		"it fails for now":      {statusErr: apierrors.NewInternalError(errors.New("down"))},
		"it is refused":         {statusErr: apierrors.NewForbidden(schema.GroupResource{}, "m", errors.New("no")), released: true},
	} {
		t.Run(name, func(t *testing.T) {
			g, scheme := NewWithT(t), runtime.NewScheme()
			g.Expect(clusterv1.AddToScheme(scheme)).To(Succeed())
			m := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
				Name: "m", DeletionTimestamp: new(metav1.Now()), Finalizers: []string{clusterv1.MachineFinalizer},
				Annotations: map[string]string{v1alpha1.PreDrainHookAnnotation: v1alpha1.OwnerValue},
			}}
			var failing interceptor.Funcs
			if tc.statusErr != nil {
				failing.SubResourcePatch = func(context.Context, client.Client, string, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
					return tc.statusErr
				}
			}
			r := &Reconciler{
				Client:  fake.NewClientBuilder().WithScheme(scheme).WithObjects(m).WithStatusSubresource(m).WithInterceptorFuncs(failing).Build(),
				Desired: &desired.Store{},
			}
			key := desired.Key{Name: m.Name}
			r.Desired.Publish(key.Cluster, desired.Cluster{Machines: map[string]desired.Machine{m.Name: {
				Conditions: []metav1.Condition{kube.Condition(v1alpha1.CAPIDrainedCondition, false, v1alpha1.TimedOutReason, "too late")},
			}}})

			for range 2 {
				_, err := r.Reconcile(t.Context(), key)
				g.Expect(errors.Is(err, tc.statusErr)).To(BeTrue(), "got %v", err)
			}
			g.Expect(r.Client.Get(t.Context(), client.ObjectKeyFromObject(m), m)).To(Succeed())
			g.Expect(len(m.Status.Conditions) > 0).To(Equal(tc.says))
			g.Expect(len(m.Annotations) == 0).To(Equal(tc.released))
		})
	}
}
