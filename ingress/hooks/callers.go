package hooks

import "github.com/hookwell/hookwell/ingress/gate"

// MaxCallers is how many of the listener's connections may wait for runs. The rest are for all other requests.
func MaxCallers() int { return gate.Share(2, heldConnections) * 3 / 4 }
