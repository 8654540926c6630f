// Command drydock is a Cluster API runtime extension that takes nodes out of service one safe step at a
// time, and keeps upgrades and maintenance apart.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"
	"k8s.io/component-base/logs"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-drydock/drydock/extension"
	"github.com/capi-drydock/drydock/internal/kube"
)

const gcPercent = 35

func main() {
	err := run()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drydock:", err)
		os.Exit(1)
	}
}

func run() error {
	var options extension.Options
	logging := logs.NewOptions()
	options.AddFlags(pflag.CommandLine)
	logsv1.AddFlags(logging, pflag.CommandLine)
	pflag.CommandLine.AddGoFlag(flag.Lookup("kubeconfig"))
	showVersion := pflag.Bool("version", false, "Print the version and exit.")
	pflag.Parse()

	if *showVersion {
		_, err := fmt.Println("drydock", kube.VersionString())
		return err
	}
	if pflag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", pflag.Arg(0))
	}
	if err := logsv1.ValidateAndApply(logging, nil); err != nil {
		return err
	}
	ctrl.SetLogger(klog.Background())
	// The heap is mostly caches that stay. At Go's default, the process would take twice their size.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the management cluster: %w", err)
	}
	klog.Background().Info("Starting drydock", "version", kube.VersionString())
	return extension.Run(ctrl.SetupSignalHandler(), config, &options)
}
