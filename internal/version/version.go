// Package version says which build of the plugins this is.
package version

import "runtime/debug"

// Version is stamped by the linker in release builds.
var Version string

// String is the stamped version, else the module's version, else "dev".
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
