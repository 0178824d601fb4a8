package domain

import "time"

// Secret describes a named secret. Its values are in the vault, each under the position of the event that set it.
type Secret struct {
	Account  string `json:"account"`
	Name     string `json:"name"`
	Revision uint64 `json:"revision"`
	// PreviousRevision still verifies signatures until PreviousUntil.
	PreviousRevision uint64    `json:"previous_revision,omitzero"`
	PreviousUntil    time.Time `json:"previous_until,omitzero"`
	// Approvals say where a fetch may carry the value, and whose.
	Approvals Approvals `json:"approvals,omitempty"`
	// UnscopedHosts are those of format 1's approvals, until a server has replaced them. They allow nothing.
	UnscopedHosts []string  `json:"hosts,omitempty"`
	UpdatedAt     time.Time `json:"updated_at"`
	// ByAgent says that an agent gave the current value.
	ByAgent bool `json:"by_agent,omitzero"`
}

// ValidRevisions returns the revisions that verify a signature, the current one first.
func (s *Secret) ValidRevisions(now time.Time) []uint64 {
	if now.Before(s.PreviousUntil) {
		return []uint64{s.Revision, s.PreviousRevision}
	}
	return []uint64{s.Revision}
}

// Has reports whether a revision is the current or the previous one. A nil Secret has none.
func (s *Secret) Has(revision uint64) bool {
	return s != nil && (s.Revision == revision || s.PreviousRevision == revision)
}

// SecretSet gives a secret a new value.
type SecretSet struct {
	fact
	Name          string    `json:"name"`
	PreviousUntil time.Time `json:"previous_until,omitzero"`
	ByAgent       bool      `json:"by_agent,omitzero"`
	// Generated says that the server made the value up.
	Generated bool `json:"generated,omitzero"`
}

// SecretDeleted removes a secret and its approvals.
type SecretDeleted struct {
	fact
	Name string `json:"name"`
}
