package api

import "github.com/hookwell/hookwell/ingress/control"

// The auditor's operations.
var (
	ListEvents   = operation("audit.events", (*control.Control).ListEvents)
	StreamEvents = sequence("audit.log", (*control.Control).StreamEvents)
)
