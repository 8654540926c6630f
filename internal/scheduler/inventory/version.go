package inventory

import (
	"strings"

	"github.com/blang/semver/v4"
	"sigs.k8s.io/cluster-api/util/version"
)

// older compares two versions from specs. A distribution's suffixes have no order, so any other one counts as
// newer. A missing suffix stands for the distribution's default, and k0s writes its own after - or + alike.
// A version that is missing or cannot be read is not older.
func older(a, b string) bool {
	x, y, ok := parse(a, b)
	return ok && (x.LT(y) || x.EQ(y) && suffix(a) != "" && suffix(b) != "" && suffix(a) != suffix(b))
}

// olderRelease is older for a version that a provider reports, which may have a suffix of its own.
func olderRelease(a, b string) bool {
	x, y, ok := parse(a, b)
	return ok && x.LT(y)
}

// olderMinor is olderRelease for a managed service, which chooses the patch level itself.
func olderMinor(a, b string) bool {
	x, y, ok := parse(a, b)
	x.Patch, y.Patch = 0, 0
	return ok && x.LT(y)
}

func suffix(v string) string {
	if i := strings.IndexAny(v, "-+"); i >= 0 {
		return v[i+1:]
	}
	return ""
}

// parse returns two versions without their suffixes, if they differ and can be read.
func parse(a, b string) (x, y semver.Version, ok bool) {
	if a == b || a == "" || b == "" {
		return x, y, false
	}
	x, errA := semver.ParseTolerant(a)
	y, errB := semver.ParseTolerant(b)
	return version.MajorMinorPatch(x), version.MajorMinorPatch(y), errA == nil && errB == nil
}
