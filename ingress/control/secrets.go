package control

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
)

// MaxSecretBytes is the size of the largest secret.
const MaxSecretBytes = 16 << 10

const (
	maxSecrets      = 1000
	maxKeepPrevious = 30 * 24 * time.Hour
)

// SecretService manages secrets, and where they may go.
type SecretService struct{ *core }

// SecretInfo describes a secret. Value is set only by GenerateSecret: no operation reads back one that was set.
type SecretInfo struct {
	Name          string                 `json:"name"`
	Value         string                 `json:"value,omitempty"`
	ApprovedHosts []string               `json:"approved_hosts"`
	Approvals     []domain.ApprovalGroup `json:"approvals"`
	// ExposedTo has the kody.ids of the packages that have the value in their environment.
	ExposedTo          []string   `json:"exposed_to"`
	UpdatedAt          time.Time  `json:"updated_at"`
	PreviousValidUntil *time.Time `json:"previous_valid_until"`
}

func secretInfo(catalog *domain.Catalog, s *domain.Secret, now time.Time) SecretInfo {
	info := SecretInfo{
		Name: s.Name, ApprovedHosts: listOf(s.ApprovedHosts()), Approvals: catalog.Grouped(s.Approvals), ExposedTo: []string{},
		UpdatedAt: s.UpdatedAt, PreviousValidUntil: ifAfter(s.PreviousUntil, now),
	}
	for _, pkg := range catalog.ExposedTo(s) {
		info.ExposedTo = append(info.ExposedTo, pkg.Release.KodyID)
	}
	return info
}

// NewSecret is a secret's next value.
type NewSecret struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
	// KeepPreviousSeconds is how long the value that this replaces still verifies signatures.
	KeepPreviousSeconds int64 `json:"keep_previous_seconds,omitzero"`
}

// Set creates a secret or replaces its value. If an agent replaces it, its approvals and exposures end.
func (c *SecretService) Set(ctx context.Context, caller Caller, in NewSecret) (SecretInfo, error) {
	return c.set(ctx, caller, in, false)
}

func (c *SecretService) set(ctx context.Context, caller Caller, in NewSecret, generated bool) (info SecretInfo, err error) {
	switch {
	case !manifest.IsSecretName(in.Name):
		// The name is not quoted back: it may be the value, given in the wrong place.
		return info, domain.Invalid("a secret's name is a short word of letters, digits, _ . and -, such as githubWebhookSecret")
	case in.Value == "" || len(in.Value) > MaxSecretBytes:
		return info, domain.Invalid("a secret's value has from 1 to %d bytes, and this has %d", MaxSecretBytes, len(in.Value))
	case in.KeepPreviousSeconds < 0 || in.KeepPreviousSeconds > int64(maxKeepPrevious/time.Second):
		return info, domain.Invalid("the previous value can be kept for up to 30 days")
	}
	err = c.change(ctx, caller, func(w change) error {
		set := &domain.SecretSet{Name: in.Name, ByAgent: caller.Kind != domain.OwnerToken, Generated: generated}
		old := w.Secrets.Named(caller.Account.ID, in.Name)
		if old != nil && !set.ByAgent {
			if err := checkReplacement(w.Catalog, old, []byte(in.Value)); err != nil {
				return err
			}
		}
		switch {
		case old == nil && w.Secrets.Count(caller.Account.ID) >= maxSecrets:
			return domain.Invalid("an account may have %d secrets: delete one with `hookwell secret delete`", maxSecrets)
		case old == nil:
		case in.KeepPreviousSeconds > 0:
			set.PreviousUntil = w.Now().Add(time.Duration(in.KeepPreviousSeconds) * time.Second)
			w.DeleteCredential(eventstore.SecretValue(old.PreviousRevision))
		default:
			w.dropValues(old)
		}
		w.SetCredential(eventstore.SecretValue(w.record(set).Position), []byte(in.Value))
		if old != nil && set.ByAgent {
			// The owner approved another value. With a GitHub token of its own, an agent could apply a URL to its own repository.
			for _, host := range old.ApprovedHosts() {
				w.record(&domain.SecretHostRevoked{Name: in.Name, Host: host})
			}
			w.concealEverywhere(old)
		}
		info = secretInfo(w.Catalog, w.Secrets.Named(caller.Account.ID, in.Name), w.Now())
		return nil
	})
	return info, err
}

func (w change) dropValues(secret *domain.Secret) {
	w.DeleteCredential(eventstore.SecretValue(secret.Revision))
	w.DeleteCredential(eventstore.SecretValue(secret.PreviousRevision))
}

// Generate sets a secret to a random value, and returns that value this once.
func (c *SecretService) Generate(ctx context.Context, caller Caller, in NewSecret) (SecretInfo, error) {
	if err := caller.mustOwn("see a secret's value"); err != nil {
		return SecretInfo{}, err
	}
	random := c.lasting("secret", in.Name)
	if replaces := c.config.Projections.Catalog.Secret(caller.Account.ID, in.Name) != nil; replaces {
		random = random32()
	}
	in.Value = sender.GenerateSecret(random)
	info, err := c.set(ctx, caller, in, true)
	info.Value = in.Value
	return info, err
}

// Secrets lists secrets, by name.
type Secrets struct {
	Secrets []SecretInfo `json:"secrets"`
}

// List describes the account's secrets.
func (c *SecretService) List(_ context.Context, caller Caller, _ None) (Secrets, error) {
	return read(c.core, func(catalog *domain.Catalog) (Secrets, error) {
		out := Secrets{[]SecretInfo{}}
		for _, secret := range catalog.Secrets.Of(caller.Account.ID) {
			out.Secrets = append(out.Secrets, secretInfo(catalog, secret, c.config.Store.Now()))
		}
		return out, nil
	})
}

// SecretRef names a secret.
type SecretRef struct {
	Name string `json:"name"`
}

func findSecret(catalog *domain.Catalog, caller Caller, name string) (*domain.Secret, error) {
	if secret := catalog.Secrets.Named(caller.Account.ID, name); secret != nil {
		return secret, nil
	}
	if !manifest.IsSecretName(name) {
		return nil, domain.NotFound("there is no secret %.100q: see `hookwell secret list`", name)
	}
	return nil, domain.NotFound("there is no secret %q: set it with `hookwell secret set %[1]s`", name)
}

// secretValue returns the current value of one of the caller's secrets, for the server's own use.
func (c *core) secretValue(caller Caller, name string) (*domain.Secret, []byte, error) {
	secret, err := read(c, func(catalog *domain.Catalog) (*domain.Secret, error) { return findSecret(catalog, caller, name) })
	if err != nil {
		return nil, nil, err
	}
	value, found, err := c.config.Projections.Catalog.SecretValue(secret.Revision)
	if err == nil && !found {
		err = errBeingChanged(name)
	}
	return secret, value, err
}

// Delete removes a secret. Deliveries that need it are rejected until it is set again.
func (c *SecretService) Delete(ctx context.Context, caller Caller, in SecretRef) (None, error) {
	if err := caller.mustOwn("delete a secret"); err != nil {
		return None{}, err
	}
	return None{}, c.change(ctx, caller, func(w change) error {
		secret, err := findSecret(w.Catalog, caller, in.Name)
		if err == nil {
			w.deleteSecret(secret)
		}
		return err
	})
}

func (w change) deleteSecret(secret *domain.Secret) {
	w.dropValues(secret)
	w.concealEverywhere(secret)
	w.Append(secret.Account, w.caller.Actor, &domain.SecretDeleted{Name: secret.Name})
}
