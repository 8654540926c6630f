package v1alpha1

// OutdatedNoScheduleTaint keeps pods off a node that has OutdatedTaint, where a policy asks for NoSchedule. The
// cluster autoscaler takes the taints of a running node for those of a new one, and would add no node that it
// believes to refuse pods. It leaves out keys with this prefix.
const OutdatedNoScheduleTaint = "status-taint.cluster-autoscaler.kubernetes.io/drydock-outdated"
