package domain

// BackupRequested records that the operator asked the running server for a copy of its data.
type BackupRequested struct{ fact }

// LossAccepted records that the operator started the server on a log that had lost its end. The positions from this
// event's own up to LastKnown were once those of other events.
type LossAccepted struct {
	fact
	// LastKnown is the last position that the log was known to have, if any was.
	LastKnown uint64 `json:"last_known,omitzero"`
	// Unreadable counts the secrets, URLs and queue entries that were dropped because their keys were gone.
	Unreadable int `json:"unreadable,omitzero"`
}

// BackupRestored is the first event of a data directory that was made from a backup. What the log had after the
// event before it is lost.
type BackupRestored struct{ fact }

// LogExported records that the actor was given every account's events from a position on.
type LogExported struct {
	fact
	From uint64 `json:"from"`
}
