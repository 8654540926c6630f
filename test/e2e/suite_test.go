// Package e2e_test tells operators' scenarios to the real drydock, Cluster API and Kubernetes, in the lab.
package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab"
)

// theLab is shared by all specs. The first process starts it, unless DRYDOCK_LAB names a running one.
var theLab *lab.Lab

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	// A busy machine slows everything, so only a spec that fails should ever wait this long.
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(300 * time.Millisecond)
	SetDefaultConsistentlyDuration(3 * time.Second)
	SetDefaultConsistentlyPollingInterval(300 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "drydock")
}

var _ = SynchronizedBeforeSuite(func(ctx context.Context) []byte {
	theLab = must(lab.Open(ctx))
	DeferCleanup(func() {
		Expect(theLab.Close()).To(Succeed())
	})
	return []byte(theLab.StateFile())
}, func(ctx context.Context, stateFile []byte) {
	if theLab == nil {
		theLab = must(lab.Attach(ctx, string(stateFile)))
	}
})

var _ = ReportAfterEach(func(spec SpecReport) {
	if spec.Failed() {
		Expect(theLab.Keep()).To(Succeed())
	}
})

// A failure's report runs to hundreds of lines, so the log ends with the gist of each.
var _ = ReportAfterSuite("the failures in brief", func(report Report) {
	const head, tail = 300, 600
	for _, spec := range report.SpecReports.WithState(types.SpecStateFailureStates) {
		gist := strings.Join(strings.Fields(spec.Failure.Message), " ")
		if len(gist) > head+tail {
			gist = gist[:head] + " ... " + gist[len(gist)-tail:]
		}
		fmt.Printf("%s: %s\n", spec.Failure.Location, gist)
	}
	if !report.SuiteSucceeded && theLab != nil {
		fmt.Println("The logs are in", theLab.Dir)
	}
})
