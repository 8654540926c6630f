package extension

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
)

func TestRunBlamesTheCRDsOnlyIfTheyAreMissing(t *testing.T) {
	run := func(server string) error {
		var o Options
		flags := pflag.NewFlagSet("drydock", pflag.ContinueOnError)
		o.AddFlags(flags)
		if err := flags.Parse([]string{"--health-addr=0", "--diagnostics-address=0"}); err != nil {
			t.Fatal(err)
		}
		return Run(t.Context(), &rest.Config{Host: server}, &o)
	}
	g := NewWithT(t)
	noGroups := http.NewServeMux()
	for _, path := range []string{"/api", "/apis"} {
		noGroups.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte("{}"))
		})
	}
	server := httptest.NewServer(noGroups)
	g.Expect(run(server.URL)).To(MatchError(ContainSubstring("CRDs installed")))
	server.Close()
	g.Expect(run(server.URL)).To(MatchError(And(ContainSubstring("connection refused"), Not(ContainSubstring("CRDs")))))
}
