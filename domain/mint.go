package domain

import (
	"cmp"
	"crypto/subtle"
	"time"
)

// RotationOverlap is the longest that the previous URL works after a rotation.
const RotationOverlap = 24 * time.Hour

// URLDigestScope is the scope of the keyed digest of a URL's secret.
const URLDigestScope = "url"

// Target names a minted webhook in an event.
type Target struct {
	Package string `json:"package"`
	Webhook string `json:"webhook"`
	Handle  string `json:"handle"`
	// Destination is set in the events of a forward.
	Destination string `json:"destination,omitempty"`
}

func (t Target) target() Target { return t }

// TargetOf returns the minted webhook that an event is about, if any.
func TargetOf(data EventData) (Target, bool) {
	if about, ok := data.(interface{ target() Target }); ok {
		return about.target(), true
	}
	return Target{}, false
}

// Mint is the credential of a webhook. Its URL's secret is in the vault.
type Mint struct {
	Target
	Account string `json:"account"`
	Enabled bool   `json:"enabled"`
	// Generation numbers the current URL, from 1. Digest is the keyed digest of its secret.
	Generation     int       `json:"generation"`
	Digest         string    `json:"digest"`
	PreviousDigest string    `json:"previous_digest,omitempty"`
	PreviousUntil  time.Time `json:"previous_until,omitzero"`
	CreatedAt      time.Time `json:"created_at"`
	RotatedAt      time.Time `json:"rotated_at,omitzero"`
}

// GenerationOf returns the generation of the URL whose secret has that digest, or 0.
func (m *Mint) GenerationOf(digest string) int {
	switch {
	case subtle.ConstantTimeCompare([]byte(digest), []byte(m.Digest)) == 1:
		return m.Generation
	case subtle.ConstantTimeCompare([]byte(digest), []byte(m.PreviousDigest)) == 1:
		return m.Generation - 1
	}
	return 0
}

// SecretName returns the name under which a secret that the manifest gives is stored. The webhook's own, which has no
// name there, is under its handle.
func (m *Mint) SecretName(declared string) string { return cmp.Or(declared, m.Handle) }

// Open reports whether the URL of that generation takes requests.
func (m *Mint) Open(generation int, now time.Time) bool {
	return m.Enabled && (generation == m.Generation || generation == m.Generation-1 && now.Before(m.PreviousUntil))
}

// WebhookMinted issues a webhook's handle and first URL.
type WebhookMinted struct {
	fact
	Target
	Digest string `json:"digest"`
}

// URLRevealed records that an owner was shown a URL.
type URLRevealed struct {
	fact
	Target
}

// URLRotated replaces a URL. Without PreviousUntil the previous one is retired at once.
type URLRotated struct {
	fact
	Target
	Digest        string    `json:"digest"`
	PreviousUntil time.Time `json:"previous_until,omitzero"`
}

// WebhookEnabled reopens a mint's URLs.
type WebhookEnabled struct {
	fact
	Target
}

// WebhookDisabled makes a mint's URLs answer 404.
type WebhookDisabled struct {
	fact
	Target
}
