package sources

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

func TestOnlyTheRemovalOfAnEmptyAPIIsNoFault(t *testing.T) {
	notFound := apierrors.NewNotFound(schema.GroupResource{}, "")
	for _, tc := range []struct {
		name    string
		loaded  bool
		entries []any
		cause   error
		fault   bool
	}{
		{"removed", true, nil, notFound, false},
		{"no longer served in this version", true, []any{&entry{}}, notFound, true},
		{"announced but never served", false, nil, notFound, true},
		{"unavailable", true, nil, apierrors.NewServiceUnavailable(""), true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			w := &watcher{store: cache.NewStore(cache.MetaNamespaceKeyFunc), loaded: tc.loaded}
			g.Expect(w.store.Replace(tc.entries, "")).To(Succeed())
			w.ctx, w.stop = context.WithCancelCause(t.Context())
			w.stop(tc.cause)
			g.Expect(w.view().fault != nil).To(Equal(tc.fault))
		})
	}
}
