package domain

// BackupRequested records that the operator asked the running server for a copy of its data.
type BackupRequested struct{ fact }
