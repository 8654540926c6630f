package userns

import "testing"

func TestCheck(t *testing.T) {
	for name, tc := range map[string]struct {
		uidMap string
		safe   bool
	}{
		"the host":                   {"0 0 4294967295\n", false},
		"root mapped to root":        {"0 0 1\n", false},
		"root under another ID":      {"0 100000 65536\n65536 0 1\n", false},
		"no mapping yet":             {"", false},
		"a range of its own":         {"         0 1900000000      65536\n", true},
		"a user and subordinate IDs": {"0 1000 1\n1 100000 65535\n", true},
	} {
		if err := check(tc.uidMap); (err == nil) != tc.safe {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
