// Package bench_test measures the real drydock in the lab. Run each benchmark once, with -benchtime=1x.
package bench_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/capi-drydock/drydock/test/lab"
)

// theLab is shared by all benchmarks. It is the one that DRYDOCK_LAB names, or else a new one.
var theLab *lab.Lab

func TestMain(m *testing.M) {
	if err := runInLab(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runInLab(m *testing.M) (err error) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		if theLab, err = lab.Open(context.Background()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, theLab.Close()) }()
	}
	m.Run() // Its result becomes the exit code.
	return nil
}
