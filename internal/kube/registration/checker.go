package registration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch
// +kubebuilder:rbac:groups=runtime.cluster.x-k8s.io,resources=extensionconfigs,verbs=list;watch
// +kubebuilder:rbac:groups=runtime.cluster.x-k8s.io,resources=extensionconfigs,resourceNames=drydock,verbs=patch

const (
	// probeLifetime is how long an answer about the feature gate is used again.
	probeLifetime = 30 * time.Second
	probeTimeout  = 2 * time.Second
)

// Checker says whether a namespace's upgrades can be held. Controllers may share one.
type Checker struct {
	// Client reads from the manager's cache. Its only write is a dry run.
	Client client.Client

	mu       sync.Mutex
	probedAt time.Time
	gateOff  bool
}

// Condition returns HooksRegistered for the objects of a namespace.
func (c *Checker) Condition(ctx context.Context, namespace string) (metav1.Condition, error) {
	var configs runtimev1.ExtensionConfigList
	if err := c.Client.List(ctx, &configs); meta.IsNoMatchError(err) {
		return notRegistered(), nil
	} else if err != nil {
		return metav1.Condition{}, fmt.Errorf("listing ExtensionConfigs: %w", err)
	}
	ns := namespaceMetadata()
	if err := c.Client.Get(ctx, client.ObjectKey{Name: namespace}, ns); client.IgnoreNotFound(err) != nil {
		return metav1.Condition{}, fmt.Errorf("reading namespace %s: %w", namespace, err)
	}
	// A namespace that the cache has yet to see has no labels, and its arrival brings us back here.
	ns.Name = namespace

	condition, config := judge(configs.Items, &ns.ObjectMeta)
	// The role allows the probe on the shipped ExtensionConfig alone, so that drydock can edit no other.
	if config != nil && config.Name == name && c.isGateOff(ctx) {
		return runtimeSDKDisabled(), nil
	}
	return condition, nil
}

// isGateOff reports whether the feature gate RuntimeSDK has been turned off since an ExtensionConfig was
// discovered. Its status then stays as it was, and the only sign is that Cluster API's webhook refuses
// every edit of it. So this tries an empty one, as a dry run.
func (c *Checker) isGateOff(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.probedAt) < probeLifetime {
		return c.gateOff
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	config := &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := c.Client.Patch(ctx, config, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	switch {
	case err == nil:
		c.gateOff = false
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "RuntimeSDK feature flag"):
		// Only the text says who refused. That webhook answers a bare 403 with no details, and so does a
		// policy engine that guards ExtensionConfigs. A spec checks the text against Cluster API's program.
		c.gateOff = true
	default:
		// Cluster API may be restarting. The last answer stands.
		ctrl.LoggerFrom(ctx).V(2).Info("Cannot tell whether the feature gate RuntimeSDK is on", "cause", err)
	}
	c.probedAt = time.Now()
	return c.gateOff
}

func namespaceMetadata() *metav1.PartialObjectMetadata {
	ns := &metav1.PartialObjectMetadata{}
	ns.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	return ns
}
