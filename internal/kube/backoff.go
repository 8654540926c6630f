package kube

import (
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Backoff is the retry schedule of drydock's controllers. controller-runtime's own grows to 16 minutes,
// for which a hook or a cordon would outlast the fault that kept it there.
func Backoff[K comparable]() workqueue.TypedRateLimiter[K] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[K](20*time.Millisecond, 10*time.Second)
}
