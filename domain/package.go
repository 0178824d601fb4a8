package domain

import (
	"time"

	"github.com/hookwell/hookwell/domain/manifest"
)

// Package is a published package with its current version.
type Package struct {
	ID           string    `json:"id"`
	Account      string    `json:"account"`
	Release      *Release  `json:"release"`
	PublishedAt  time.Time `json:"published_at"`
	AllowedHosts []string  `json:"allowed_hosts,omitempty"`
	// ByAgent says that an agent made this the current version.
	ByAgent bool `json:"by_agent,omitzero"`
	// Variables has the revision of each variable, which is where the vault has its value.
	Variables map[string]uint64 `json:"variables,omitempty"`
	// Exposed has the name of each secret in the environment, with the first version that gets it. An earlier one,
	// which may still have deliveries queued, is not the code that the owner chose to trust.
	Exposed map[string]int `json:"exposed,omitempty"`
}

// Release is one version of a package: its manifest, with defaults filled in, and its built exports.
type Release struct {
	// Version counts from 1. A rollback is a new version with the content of the version RollbackTo.
	Version     int    `json:"version"`
	RollbackTo  int    `json:"rollback_to,omitzero"`
	Name        string `json:"name"`
	KodyID      string `json:"kody_id"`
	Description string `json:"description,omitempty"`
	// RequestedHosts are those that the manifest asks for. Asking allows nothing.
	RequestedHosts []string                `json:"requested_hosts,omitempty"`
	Webhooks       []manifest.Webhook      `json:"webhooks"`
	Jobs           map[string]manifest.Job `json:"jobs,omitempty"`
	Programs       map[string]Program      `json:"programs"`
	Provenance
}

// Webhook returns the declaration with that name, or nil.
func (r *Release) Webhook(name string) *manifest.Webhook {
	for i := range r.Webhooks {
		if r.Webhooks[i].Name == name {
			return &r.Webhooks[i]
		}
	}
	return nil
}

// PackagePublished makes a release the package's current version.
type PackagePublished struct {
	fact
	Package string `json:"package"`
	ByAgent bool   `json:"by_agent,omitzero"`
	Release
}

// PackageRemoved ends a package, with its mints and its storage.
type PackageRemoved struct {
	fact
	Package string `json:"package"`
}

// HostAllowed lets a package fetch from a host.
type HostAllowed struct {
	fact
	Package string `json:"package"`
	Host    string `json:"host"`
}

// HostDenied undoes HostAllowed.
type HostDenied struct {
	fact
	Package string `json:"package"`
	Host    string `json:"host"`
}
