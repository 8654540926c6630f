// Package seeds reads the seeds that the chaos run and the simulation are asked for.
package seeds

import (
	"fmt"
	"strconv"
	"strings"
)

// maxRange keeps a mistyped range from filling the memory.
const maxRange = 1_000_000

// Parse reads numbers and ranges, such as 7,21-40.
func Parse(list string) (all []uint64, _ error) {
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		if firstErr != nil || lastErr != nil || last < first || last-first >= maxRange {
			return nil, fmt.Errorf("%q is neither a seed nor a range such as 21-40, of at most %d", part, maxRange)
		}
		for seed := first; seed <= last; seed++ {
			all = append(all, seed)
		}
	}
	return all, nil
}
