// Command demo-real tells drydock's main scenario in the real lab, as it happens. It fails if the
// scenario does not come true.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/demo"
	"github.com/capi-drydock/drydock/test/lab/site"
)

func main() {
	log.SetFlags(0)
	log.SetOutput(os.Stdout)
	os.Exit(lab.RunInSite(func(s *site.Site) int {
		if err := run(context.Background(), s); err != nil {
			log.Printf("\nThe scenario did not come true. %v", err)
			return 1
		}
		log.Print("\nThe scenario came true.")
		return 0
	}))
}

// run closes nothing, because everything ends with the site.
func run(ctx context.Context, s *site.Site) error {
	log.Print("Starting a management cluster with kubeadm, and installing drydock with Helm.")
	l, err := lab.StartReal(ctx, s)
	if err != nil {
		return err
	}
	scenario, err := l.NewScenario(ctx, "demo")
	if err != nil {
		return err
	}
	if _, err := scenario.StartDrydock(ctx, lab.DrydockOptions{}); err != nil {
		return errors.Join(err, errors.New(scenario.Report(ctx)))
	}
	outcome, err := demo.RealUpgrade(ctx, scenario, os.Stdout)
	if err != nil {
		return errors.Join(err, errors.New(scenario.Report(ctx)))
	}
	return outcome.Err()
}
