package hooks

import "github.com/hookwell/hookwell/eventstore/openfiles"

// MaxCallers is how many of the listener's connections may wait for runs. The rest are for all other requests.
func MaxCallers() int { return openfiles.Divide().Ingress * 3 / 4 }
