package notify

import (
	"context"
	"encoding/base64"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

const (
	secretKey = "secret"
	// minKeyBytes is the least that Standard Webhooks allows.
	minKeyBytes = 24
)

// signingKey reads the key that a target's requests are signed with.
func signingKey(ctx context.Context, secrets client.Reader, t Target) (*webhooks.Webhook, *Failure) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var secret corev1.Secret
	name := t.SecretRef.Name
	err := secrets.Get(ctx, client.ObjectKey{Namespace: t.owner().Namespace, Name: name}, &secret)
	if err != nil && !apierrors.IsNotFound(err) {
		ctrl.LoggerFrom(ctx).Error(err, "Reading a callback's Secret failed", "secret", name)
		return nil, failed(v1alpha1.DeliveryFailedReason, "Secret %s cannot be read at present", name)
	}
	// One message for both, or it would tell which Secrets exist.
	if err != nil || secret.Labels[v1alpha1.CallbackSecretLabel] != "true" {
		return nil, failed(v1alpha1.InvalidSecretReason, "Secret %s does not exist or lacks the label %s=true", name, v1alpha1.CallbackSecretLabel)
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(string(secret.Data[secretKey])), "whsec_"))
	if err == nil && len(key) >= minKeyBytes {
		if webhook, err := webhooks.NewWebhookRaw(key); err == nil {
			return webhook, nil
		}
	}
	return nil, failed(v1alpha1.InvalidSecretReason,
		"Secret %s needs the key %q, holding whsec_ and then at least %d random bytes in base64", name, secretKey, minKeyBytes)
}
