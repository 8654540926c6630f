package chaos

import (
	"slices"
	"strings"
	"time"
)

// journal is what was done to a scenario, and when.
type journal []entry

type entry struct {
	at   time.Time
	what string
}

// with merges two journals.
func (j journal) with(other journal) journal {
	return slices.SortedStableFunc(slices.Values(slices.Concat(j, other)), func(a, b entry) int { return a.at.Compare(b.at) })
}

func (j journal) String() string {
	var lines strings.Builder
	for _, e := range j {
		lines.WriteString(e.at.Format("15:04:05.000 ") + e.what + "\n")
	}
	return lines.String()
}
