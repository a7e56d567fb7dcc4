// Package version says which build of Reprise is running.
package version

import "runtime/debug"

// Version is set in a release build, with
// -ldflags "-X github.com/reprise/reprise/internal/version.Version=v1.2.3".
var Version string

// String returns Version, or else the module version that the Go tool recorded.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
