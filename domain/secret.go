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
	// Hosts are those to which a fetch may carry the value.
	Hosts     []string  `json:"hosts,omitempty"`
	UpdatedAt time.Time `json:"updated_at"`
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

// SecretSet gives a secret a new value.
type SecretSet struct {
	fact
	Name          string    `json:"name"`
	PreviousUntil time.Time `json:"previous_until,omitzero"`
	ByAgent       bool      `json:"by_agent,omitzero"`
}

// SecretDeleted removes a secret and its approvals.
type SecretDeleted struct {
	fact
	Name string `json:"name"`
}

// SecretHostApproved lets fetches carry a secret to a host.
type SecretHostApproved struct {
	fact
	Name string `json:"name"`
	Host string `json:"host"`
}

// SecretHostRevoked undoes SecretHostApproved.
type SecretHostRevoked struct {
	fact
	Name string `json:"name"`
	Host string `json:"host"`
}
