// Command demo starts the lab and drydock, and tells drydock's main scenario as it happens, and then that of a fleet.
// It fails if the scenario does not come true. With DRYDOCK_LAB set it uses that lab.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/demo"
)

func main() {
	log.SetFlags(0)
	log.SetOutput(os.Stdout)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err == nil:
		log.Print("\nThe scenario came true.")
	case interrupted:
		log.Fatal("\nInterrupted.")
	default:
		log.Fatalf("\nThe scenario did not come true. %v", err)
	}
}

func run(ctx context.Context) (err error) {
	log.Print("Starting two API servers, Cluster API and drydock. The first run builds them, which takes some minutes.")
	l, err := lab.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	scenario, err := l.NewScenario(ctx, "demo")
	if err != nil {
		return err
	}
	defer func() {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		if err != nil && ctx.Err() == nil {
			log.Print(scenario.Report(cleanup))
		}
		err = errors.Join(err, scenario.Close(cleanup))
	}()
	if _, err := scenario.StartDrydock(ctx, lab.DrydockOptions{AllNamespaces: os.Getenv("DRYDOCK_LAB") == ""}); err != nil {
		return err
	}
	if err := demo.Run(ctx, scenario, os.Stdout); err != nil {
		return err
	}
	return demo.Waves(ctx, scenario, os.Stdout)
}
