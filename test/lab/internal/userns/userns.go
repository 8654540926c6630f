// Package userns keeps the real lab from running with the host's root, as whom a kubelet would
// rewrite the host's sysctls and cgroups.
package userns

import (
	"errors"
	"os"
	"strings"
)

// Check fails unless this process is in a user namespace in which no user is the host's root.
func Check() error {
	uidMap, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return err
	}
	return check(string(uidMap))
}

func check(uidMap string) error {
	if uidMap == "" {
		return errors.New("this user namespace has no users")
	}
	for line := range strings.Lines(uidMap) {
		// The first ID inside, the first ID outside, and how many.
		if fields := strings.Fields(line); len(fields) != 3 || fields[1] == "0" {
			return errors.New("refusing to run outside a user namespace, or in one that has the host's root")
		}
	}
	return nil
}
