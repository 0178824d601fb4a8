package api

import "github.com/hookwell/hookwell/ingress/control"

// The auditor's operations.
var (
	ListEvents      = operation("audit.events", (*control.Control).ListEvents)
	StreamEvents    = sequence("audit.log", (*control.Control).StreamEvents)
	AuditKey        = operation("audit.key", (*control.Control).AuditKey)
	Checkpoint      = operation("audit.checkpoint", (*control.Control).Checkpoint)
	ExportLog       = stream("audit.export", jsonLines, (*control.Control).ExportLog)
	DeliveryReceipt = operation("audit.receipt", (*control.Control).DeliveryReceipt)
	ReplayLog       = sequence("audit.replay", (*control.Control).ReplayLog)
	Rerun           = sequence("audit.rerun", (*control.Control).Rerun)
	Recordings      = sequence("audit.recordings", (*control.Control).Recordings)
)
