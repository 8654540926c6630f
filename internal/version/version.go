// Package version tells which release a program was built from: what the linker was told,
// or else what the Go toolchain recorded, as it does for go install.
package version

import "runtime/debug"

// Version is set by release builds, with
// -ldflags "-X github.com/capi-drydock/drydock/internal/version.Version=v1.2.3".
var Version string

// String returns the version of the running program, or "(devel)" if the build recorded none.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
