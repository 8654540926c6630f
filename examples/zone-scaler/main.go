// Command zone-scaler makes up for machines that are under maintenance in one zone by scaling up the
// other zones of the same cluster, and scales them back when the maintenance ends.
package main

import (
	"errors"
	"flag"
	"log"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func main() {
	namespace := flag.String("namespace", "", "Watch only this namespace.")
	planned := flag.Bool("planned", false, "Also make up for planned maintenance, before it begins.")
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(*namespace, *planned); err != nil {
		log.Fatal(err)
	}
}

func run(namespace string, planned bool) error {
	if err := errors.Join(clusterv1.AddToScheme(scheme.Scheme), v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: server.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.ClusterMaintenance{}).
		Watches(&clusterv1.MachineDeployment{}, handler.EnqueueRequestsFromMapFunc(clusterOf)).
		Complete(&scaler{client: mgr.GetClient(), planned: planned})
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
