// Command lab runs the lab with drydock and a sample cluster, until it is interrupted.
// With DRYDOCK_LAB set, it adds the two to that lab instead of starting one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

var (
	bare      = flag.Bool("bare", false, "start only the lab, for specs to attach to")
	dir       = flag.String("dir", "", "keep the lab's files in this new folder, instead of a temporary one")
	noDrydock = flag.Bool("no-drydock", false, "leave drydock out")
	kubeadm   = flag.Int("kubeadm", 0, "give the sample cluster a KubeadmControlPlane of this many Machines")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	var l *lab.Lab
	log.Print("Starting the lab")
	if *dir != "" {
		l, err = lab.Start(ctx, *dir)
	} else {
		l, err = lab.Open(ctx)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	if !*bare {
		scenario, scenarioErr := l.NewScenario(ctx, "sample")
		if scenarioErr != nil {
			return scenarioErr
		}
		defer func() {
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			err = errors.Join(err, scenario.Close(cleanup))
		}()
		if err := sample(ctx, scenario); err != nil {
			return err
		}
	}
	fmt.Printf("To run specs against this lab:\n  export DRYDOCK_LAB=%s\nPress Ctrl-C to stop.\n", l.StateFile())
	<-ctx.Done()
	return nil
}

func sample(ctx context.Context, scenario *lab.Scenario) error {
	if !*noDrydock {
		log.Print("Starting drydock")
		if _, err := scenario.StartDrydock(ctx, lab.DrydockOptions{}); err != nil {
			return err
		}
	}
	log.Print("Creating the cluster prod")
	cluster, err := scenario.NewCluster(ctx, lab.ClusterSpec{
		Labels:          map[string]string{"env": "prod"},
		KubeadmReplicas: int32(*kubeadm),
		Groups:          []lab.Group{{Name: "a", Zone: "zone-a", Replicas: 2}, {Name: "b", Zone: "zone-b", Replicas: 2}},
	})
	if err != nil {
		return err
	}
	if err := cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 8, MaxUnavailable: "1"}, lab.App{Name: "agent", Kind: lab.DaemonSet}); err != nil {
		return err
	}
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return err
	}
	fmt.Printf(`
The management cluster:
  export KUBECONFIG=%s
The workload cluster prod, at %s, with two nodes in each of zone-a and zone-b:
  export KUBECONFIG=%s
kubectl is at %s
drydock's log is in %s
`, scenario.Kubeconfig, lab.Version, cluster.Kubeconfig, kubectl, scenario.Dir)
	return nil
}
