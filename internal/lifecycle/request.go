package lifecycle

import "github.com/capi-drydock/drydock/api/v1alpha1"

// Granted returns the most that any of some requests has been granted.
func Granted(requests []v1alpha1.DrainRequest) v1alpha1.Action {
	return greater(GrantedTo(v1alpha1.RequestNodeMaintenance, requests), GrantedTo(v1alpha1.RequestMachine, requests))
}

// GrantedTo is Granted for the requests of one kind.
func GrantedTo(kind v1alpha1.RequestKind, requests []v1alpha1.DrainRequest) v1alpha1.Action {
	action := v1alpha1.ActionWait
	for i := range requests {
		if r := &requests[i]; r.Kind == kind {
			action = greater(action, r.Action)
		}
	}
	return action
}

// Exemption returns why the drain that some requests were granted needed no slot in the budgets, or "".
func Exemption(requests []v1alpha1.DrainRequest) v1alpha1.Exemption {
	for i := range requests {
		if e := requests[i].Exemption; e != "" {
			return e
		}
	}
	return ""
}

// Lesser returns the one of two actions that does less to a node.
func Lesser(a, b v1alpha1.Action) v1alpha1.Action {
	if greater(a, b) == a {
		return b
	}
	return a
}

func greater(a, b v1alpha1.Action) v1alpha1.Action {
	if a == v1alpha1.ActionDrain || a == v1alpha1.ActionCordon && b != v1alpha1.ActionDrain {
		return a
	}
	return b
}
