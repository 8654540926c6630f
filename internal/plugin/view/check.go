package view

import "github.com/capi-drydock/drydock/api/v1alpha1"

var checkTones = map[v1alpha1.CheckResult]Tone{v1alpha1.CheckFailed: Bad, v1alpha1.CheckUnknown: Warning}

// Checks writes the results of a cluster's checks.
func (t *Terminal) Checks(checks []v1alpha1.CheckStatus) {
	rows := newTable("CHECK", "POLICY", "RESULT", "MESSAGE")
	for _, c := range checks {
		rows.add(checkTones[c.Result], c.Name, c.Policy, c.Result, c.Message)
	}
	t.table(rows)
}
