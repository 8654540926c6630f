package view

import (
	"fmt"

	"github.com/capi-drydock/drydock/internal/plugin/doctor"
)

var findingTones = map[doctor.Result]Tone{doctor.OK: Good, doctor.Warning: Warning, doctor.Fault: Bad}

// Findings writes what doctor has found, under a heading for the installation, each namespace and each cluster.
func (t *Terminal) Findings(report doctor.Report) {
	var last string
	for _, f := range report.Findings {
		heading := "Installation"
		if f.Cluster != "" {
			heading = "Cluster " + f.Namespace + "/" + f.Cluster
		} else if f.Namespace != "" {
			heading = "Namespace " + f.Namespace
		}
		if heading != last {
			t.Linef(Strong, "%s", heading)
			last = heading
		}
		t.spans(span{findingTones[f.Result], fmt.Sprintf("  %-8s", f.Result)}, span{Normal, fmt.Sprintf(" %-13s %s", f.Topic, f.Message)})
		if f.Cure != "" {
			t.Linef(Normal, "%24s cure: %s", "", f.Cure)
		}
	}
}
