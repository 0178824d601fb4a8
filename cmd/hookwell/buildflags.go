package main

import (
	"os"

	"github.com/alecthomas/kong"

	"github.com/hookwell/hookwell/runtime/build"
)

// buildFlags are those of each command that builds a directory.
type buildFlags struct {
	engineFlag
	Trust bool `help:"Run go and cargo unconfined, so that the package's build can do all that you can."`
}

// options hides from a build these data directories, and those that the user has by default.
func (f buildFlags) options(dataDirs ...string) build.Options {
	hidden := append(dataDirs, "~/.hookwell", os.Getenv("HOOKWELL_DATA"), os.Getenv("HOOKWELL_MASTER_KEY_FILE"))
	opts := build.Options{JSEngine: f.JSEngine, Trust: f.Trust}
	for _, path := range hidden {
		if path != "" {
			opts.Hidden = append(opts.Hidden, kong.ExpandPath(path))
		}
	}
	return opts
}
