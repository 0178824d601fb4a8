package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// State is what was set up at a time, after the event at Position.
type State struct {
	At       time.Time      `json:"at"`
	Position uint64         `json:"position"`
	Queued   uint64         `json:"queued"`
	Accounts []AccountState `json:"accounts"`
}

// AccountState is an account at a time.
type AccountState struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Operator bool           `json:"operator"`
	Tokens   []TokenState   `json:"tokens"`
	Secrets  []SecretState  `json:"secrets"`
	Packages []PackageState `json:"packages"`
}

// TokenState is a token that worked at a time. Its ID is the actor of what it did.
type TokenState struct {
	ID   string           `json:"id"`
	Name string           `json:"name"`
	Kind domain.TokenKind `json:"kind"`
}

// SecretState is a secret at a time, with the hosts that it was approved for.
type SecretState struct {
	Name  string    `json:"name"`
	SetAt time.Time `json:"set_at"`
	Hosts []string  `json:"hosts"`
	// Approvals say for which package and in which places. In format 1, a host was approved for all of them.
	Approvals []domain.ApprovalGroup `json:"approvals"`
}

// PackageState is a package at a time, with the version that was live.
type PackageState struct {
	ID           string                    `json:"id"`
	KodyID       string                    `json:"kody_id"`
	Version      int                       `json:"version"`
	PublishedAt  time.Time                 `json:"published_at"`
	Programs     map[string]domain.Program `json:"programs"`
	AllowedHosts []string                  `json:"allowed_hosts"`
	Webhooks     []WebhookState            `json:"webhooks"`
	// Variables and ExposedSecrets are the names in its environment.
	Variables      []string `json:"variables"`
	ExposedSecrets []string `json:"exposed_secrets"`
}

// WebhookState is a minted webhook at a time. Its URL worked if it was both declared and enabled.
type WebhookState struct {
	Name       string `json:"name"`
	Handle     string `json:"handle"`
	Declared   bool   `json:"declared"`
	Enabled    bool   `json:"enabled"`
	Generation int    `json:"generation"`
	// PreviousUntil is set if the previous URL still worked.
	PreviousUntil time.Time `json:"previous_until,omitzero"`
	Reveals       []Reveal  `json:"reveals"`
}

// Reveal says that an actor had been shown a webhook's URLs so many times, the last of them that of Generation.
type Reveal struct {
	Actor      string    `json:"actor"`
	Count      int       `json:"count"`
	Last       time.Time `json:"last"`
	Generation int       `json:"generation"`
}

// pastState gathers what a State has beyond the catalog. A nil one, for no time, does nothing.
type pastState struct {
	at          time.Time
	generations map[string]int
	reveals     map[string][]Reveal
}

func newPastState(at time.Time) *pastState {
	if at.IsZero() {
		return nil
	}
	return &pastState{at, map[string]int{}, map[string][]Reveal{}}
}

func (p *pastState) endsBefore(e *domain.Event) bool { return p != nil && e.Time.After(p.at) }

func (p *pastState) apply(e *domain.Event) {
	if p == nil {
		return
	}
	switch d := e.Data.(type) {
	case *domain.URLRotated:
		p.generations[d.Handle]++
	case *domain.URLRevealed:
		reveals := p.reveals[d.Handle]
		i := slices.IndexFunc(reveals, func(r Reveal) bool { return r.Actor == e.Actor })
		if i < 0 {
			i, reveals = len(reveals), append(reveals, Reveal{})
		}
		reveals[i] = Reveal{e.Actor, reveals[i].Count + 1, e.Time, p.generations[d.Handle] + 1}
		p.reveals[d.Handle] = reveals
	}
}

func (p *pastState) describe(catalog *domain.Catalog, sofar *Report) *State {
	state := &State{At: p.at.UTC(), Position: sofar.Events, Queued: sofar.Queued}
	for _, account := range catalog.Accounts.Of("") {
		a := AccountState{ID: account.ID, Name: account.Name, Operator: account.Operator}
		tokens := slices.DeleteFunc(catalog.Tokens.Of(""), func(t *domain.Token) bool { return t.Account != account.ID })
		slices.SortStableFunc(tokens, func(a, b *domain.Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
		for _, token := range tokens {
			a.Tokens = append(a.Tokens, TokenState{token.ID, token.Name, token.Kind})
		}
		for _, secret := range catalog.Secrets.Of(account.ID) {
			a.Secrets = append(a.Secrets, SecretState{
				secret.Name, secret.UpdatedAt, secret.ApprovedHosts(), catalog.Grouped(secret.Approvals),
			})
		}
		for _, pkg := range catalog.Packages.Of(account.ID) {
			a.Packages = append(a.Packages, p.describePackage(catalog, pkg))
		}
		state.Accounts = append(state.Accounts, a)
	}
	return state
}

func (p *pastState) describePackage(catalog *domain.Catalog, pkg *domain.Package) PackageState {
	release := pkg.Release
	state := PackageState{
		ID: pkg.ID, KodyID: release.KodyID, Version: release.Version, PublishedAt: pkg.PublishedAt,
		Programs: release.Programs, AllowedHosts: pkg.AllowedHosts,
		Variables: slices.Sorted(maps.Keys(pkg.Variables)), ExposedSecrets: slices.Sorted(maps.Keys(pkg.Exposed)),
	}
	for _, mint := range catalog.Mints.Of(pkg.ID) {
		webhook := WebhookState{
			Name: mint.Webhook, Handle: mint.Handle, Declared: release.Webhook(mint.Webhook) != nil, Enabled: mint.Enabled,
			Generation: mint.Generation, Reveals: p.reveals[mint.Handle],
		}
		if mint.Open(mint.Generation-1, p.at) {
			webhook.PreviousUntil = mint.PreviousUntil
		}
		state.Webhooks = append(state.Webhooks, webhook)
	}
	return state
}
