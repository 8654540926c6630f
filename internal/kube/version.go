package kube

import "runtime/debug"

// Version is set by release builds, with
// -ldflags "-X github.com/capi-drydock/drydock/internal/kube.Version=v1.2.3".
var Version string

// VersionString returns the version of the running program, or "(devel)" if the build recorded none.
func VersionString() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
