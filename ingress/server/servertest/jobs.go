package servertest

import (
	"bytes"
	"fmt"

	"github.com/hookwell/hookwell/ingress/control"
)

// WithJob adds to a Probe package a job that runs only when it is asked to.
func WithJob(probe control.Built, name string) control.Built {
	const jobs = `"kody": {"jobs": {%q: {"entry": "./probe", "enabled": false, "schedule": {"type": "interval", "every": "1h"}}}, `
	probe.Manifest = bytes.Replace(probe.Manifest, []byte(`"kody": {`), fmt.Appendf(nil, jobs, name), 1)
	return probe
}
