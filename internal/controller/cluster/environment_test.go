package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	testingclock "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/kube"
)

// environment is a management cluster in memory with the Cluster prod, whose patches can be made to fail.
type environment struct {
	*WithT
	ctx     context.Context
	clock   *testingclock.FakeClock
	api     client.WithWatch
	cluster *clusterv1.Cluster

	refuse      func(client.Object) error
	loseAnswers bool
}

// indexer lets kube.AddIndexes set up a fake client.
type indexer struct{ *fake.ClientBuilder }

func (i indexer) IndexField(_ context.Context, o client.Object, field string, extract client.IndexerFunc) error {
	i.WithIndex(o, field, extract)
	return nil
}

func newEnvironment(t *testing.T) *environment {
	e := &environment{
		WithT: NewWithT(t), ctx: t.Context(), clock: testingclock.NewFakeClock(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)),
		cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "prod", Finalizers: []string{clusterv1.ClusterFinalizer}}},
	}
	scheme := runtime.NewScheme()
	e.Expect(errors.Join(clusterv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))).To(Succeed())
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjects(e.cluster).WithStatusSubresource(e.cluster, &v1alpha1.ClusterMaintenance{})
	e.Expect(kube.AddIndexes(e.ctx, indexer{builder})).To(Succeed())
	e.api = builder.WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			o.SetUID(uuid.NewUUID())
			return c.Create(ctx, o, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if e.refuse != nil && e.refuse(o) != nil {
				return e.refuse(o)
			}
			if err := c.Patch(ctx, o, patch, options...); err != nil || !e.loseAnswers {
				return err
			}
			return errors.New("the connection was lost")
		},
	}).Build()
	return e
}
