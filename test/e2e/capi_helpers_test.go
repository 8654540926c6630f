package e2e_test

import (
	"context"
	"fmt"
	"net"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

// startSecondCAPI starts Cluster API's controller beside the one that all specs share, and returns it with
// the URL of its webhooks. Its watch filter leaves it nothing to reconcile.
func startSecondCAPI(ctx context.Context, scenario *lab.Scenario, flags ...string) (*gexec.Session, string) {
	GinkgoHelper()
	listener := must((&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0"))
	address := listener.Addr().(*net.TCPAddr)
	Expect(listener.Close()).To(Succeed())
	session := must(gexec.Start(exec.CommandContext(ctx, must(tools.Path(ctx, string(lab.CAPI))), append(flags,
		"--namespace="+scenario.Namespace, "--watch-filter=nothing", fmt.Sprint("--webhook-port=", address.Port),
		"--health-addr=0", "--diagnostics-address=0", "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")...), nil, nil))
	DeferCleanup(func() { session.Kill().Wait() })
	return session, "https://" + address.String()
}
