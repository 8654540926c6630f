package lab

import (
	"context"
	"strings"
)

// Report describes the scenario as it is now, for whoever must find out why it went wrong.
func (s *Scenario) Report(ctx context.Context) string {
	var report strings.Builder
	section := func(title, text string) {
		report.WriteString("--- " + title + "\n" + strings.TrimSpace(text) + "\n")
	}
	get := func(api API, title string, args ...string) {
		out, err := api.Kubectl(ctx, append([]string{"get", "--request-timeout=5s"}, args...)...)
		if err != nil {
			out = err.Error()
		}
		section(title, out)
	}
	const conditions = `--output=jsonpath={range .items[*]}{.kind} {.metadata.name} {.status.phase} {.status.nodeRef.name} ` +
		`{.metadata.annotations}{"\n"}{range .status.conditions[?(@.message!="")]}  {.type}={.status} {.reason}: {.message}{"\n"}{end}{end}`
	get(s.API, "Cluster API's objects, and their conditions that have a message", "clusters,machinedeployments,machinepools,machines", conditions)
	get(s.API, "drydock's objects", "drydock", "--output=yaml")
	if s.Lab.real != nil {
		s.reportReal(ctx, section)
		return report.String()
	}
	drydocks, clusters := s.parts()
	for _, c := range clusters[:min(3, len(clusters))] {
		get(s.Lab.Workload, "nodes of "+c.Name, "nodes", "--selector="+clusterLabel+"="+c.Namespace,
			`--output=custom-columns=NAME:.metadata.name,READY:.status.conditions[?(@.type=="Ready")].status,`+
				"VERSION:.status.nodeInfo.kubeletVersion,CORDONED:.spec.unschedulable,TAINTS:.spec.taints[*].key")
	}
	for _, d := range drydocks {
		if refused := d.Forbidden(); len(refused) > 0 {
			section("requests that drydock's roles forbid", strings.Join(refused, "\n"))
		}
		for _, r := range d.Replicas {
			section("the end of "+r.process.LogFile, r.process.Tail(40))
		}
	}
	return report.String()
}
