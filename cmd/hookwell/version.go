package main

import (
	"runtime"
	"runtime/debug"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

type versionCmd struct{ jsonFlag }

type versionReport struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Platform   string `json:"platform"`
	DataFormat int    `json:"data_format"`
	JSEngine   string `json:"js_engine"`
}

func (c *versionCmd) Run() error {
	// Go stamps the tag, or a version made of the commit, into every binary that it builds.
	info, _ := debug.ReadBuildInfo()
	v := versionReport{info.Main.Version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, eventstore.Format, jsengine.Version}
	return c.print(v, func() {
		say("hookwell %s (%s, %s, data format %d, quickjs-wasi %s)", v.Version, v.Platform, v.Go, v.DataFormat, v.JSEngine)
	})
}
