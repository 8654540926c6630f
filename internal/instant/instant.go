// Package instant compares points in time, of which the zero time stands for none.
package instant

import "time"

// Earlier returns the earlier of two times, or the one that is set.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times, or the one that is set.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
