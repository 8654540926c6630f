// Command chaos runs seeds of the chaos run, in a lab of its own or in the one that DRYDOCK_LAB names.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/capi-drydock/drydock/test/chaos"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/seeds"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	list := flag.String("seeds", "1-20", "The seeds to run, such as 7 or 1-5,9.")
	parallel := flag.Int("parallel", 5, "How many seeds run side by side.")
	storm := flag.Duration("storm", 70*time.Second, "The time over which a seed's work and faults are spread.")
	flag.Parse()
	if os.Getenv("GOGC") == "" {
		// The recordings and the proxies make much garbage, and the lab needs the processor.
		debug.SetGCPercent(300)
	}
	all, err := seeds.Parse(*list)
	if err != nil {
		return err
	}
	if *parallel < 1 || *storm < time.Second {
		return errors.New("-parallel must be at least 1, and -storm at least 1s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	options := chaos.Options{Storm: *storm, Restarts: os.Getenv("DRYDOCK_LAB") == "", Parallel: *parallel, Finished: func(result chaos.Result) {
		if ctx.Err() == nil {
			fmt.Println(result)
		}
	}}
	l, err := lab.Open(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Keep())
		}
		err = errors.Join(err, l.Close())
	}()

	var failed []string
	fmt.Printf("running %d seeds, %d side by side\n", len(all), *parallel)
	for _, result := range chaos.Run(ctx, l, options, all...) {
		if !result.Passed() {
			failed = append(failed, fmt.Sprint(result.Seed))
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d seeds failed; replay them with: make chaos SEEDS=%s", len(failed), len(all), strings.Join(failed, ","))
	}
	fmt.Println("all", len(all), "seeds passed")
	return nil
}
