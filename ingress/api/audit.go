package api

import "github.com/hookwell/hookwell/ingress/control"

// The auditor's operations.
var (
	ListEvents      = operation("audit.events", audit, (*control.AuditService).ListEvents)
	StreamEvents    = sequence("audit.log", audit, (*control.AuditService).StreamEvents)
	AuditKey        = operation("audit.key", audit, (*control.AuditService).Key)
	Checkpoint      = operation("audit.checkpoint", audit, (*control.AuditService).Checkpoint)
	ExportLog       = stream("audit.export", jsonLines, audit, (*control.AuditService).Export)
	DeliveryReceipt = operation("audit.receipt", audit, (*control.AuditService).Receipt)
	ReplayLog       = sequence("audit.replay", audit, (*control.AuditService).Replay)
	Rerun           = sequence("audit.rerun", audit, (*control.AuditService).Rerun)
	Recordings      = sequence("audit.recordings", audit, (*control.AuditService).Recordings)
)
